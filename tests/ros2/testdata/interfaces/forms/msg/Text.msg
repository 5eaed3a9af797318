wstring text
int64 number
