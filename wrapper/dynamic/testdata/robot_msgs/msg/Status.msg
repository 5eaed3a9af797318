std_msgs/Header header
string<=8 name "idle"
uint64 odometer
bool armed
Wheel[2] wheels
Wheel[<=2] spares
int16[] samples [1, 2]
uint8[] image
