package rosparam

import (
	"math"
	"strconv"
	"strings"
)

// ParsePlainScalar returns the value of unquoted YAML text by the rules of rcl: one of YAML 1.1's booleans, or what
// C's strtoll with base 0 accepts, or what strtod accepts, or else a string. So 010 is 8, and 1e3 is a double.
func ParsePlainScalar(text string) any {
	switch text {
	case "y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON":
		return true
	case "n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return false
	case ".nan", ".NaN", ".NAN":
		return math.NaN()
	case ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF":
		return math.Inf(1)
	case "-.inf", "-.Inf", "-.INF":
		return math.Inf(-1)
	}
	unsigned := strings.ToLower(strings.TrimLeft(text, "+-"))
	if strings.Contains(text, "_") || strings.HasPrefix(unsigned, "0b") || strings.HasPrefix(unsigned, "0o") {
		return text // notations that Go has and C lacks
	}
	if integer, err := strconv.ParseInt(text, 0, 64); err == nil {
		return integer
	}
	number := text
	if strings.HasPrefix(unsigned, "0x") && !strings.Contains(unsigned, "p") {
		number += "p0" // Go requires the exponent of a hexadecimal double
	}
	if double, err := strconv.ParseFloat(number, 64); err == nil {
		return double
	}
	return text
}
