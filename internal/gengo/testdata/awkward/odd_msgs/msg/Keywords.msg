# Fields named as Go keywords, IDL keywords and generated methods. */ `ticks` ``quotes''
#  +build ignore
#go:generate false
int32 type
int32 func
int32 range
string string
int32 struct
int32 module
int32 sequence
bool append_c_d_r
bool size_c_d_r
int32 a1
int32 a_1
uint8 MODE=1
uint8 SAME=1
uint8 mode 1
bool enabled True
string TRICKY=a=b "c" `d`
string text "x # y = 'z' \"q\" `t`"
string[] names ["a,b", 'c']
float32[3] gains [0.1, -0.0, 3]
float64 NOTHING=nan
float32 LIMIT=-inf
float32 far inf
wstring<=4 wide "né"
other_msgs/Keywords other
type/Map map
builtin_interfaces/Time[] stamps
