package race

import (
	"math"
	"strconv"
)

// Unit says how a row's values are printed, and which way is better.
type Unit int

// Lower is better in every unit but PerSecond.
const (
	Count Unit = iota
	Seconds
	Bytes
	BytesPerSecond
	PerSecond
	Percent
)

// Format prints a value with its unit.
func (u Unit) Format(v float64) string {
	switch u {
	case Seconds:
		return formatSeconds(v)
	case Bytes:
		return formatBytes(v)
	case BytesPerSecond:
		return formatBytes(v) + "/s"
	case PerSecond:
		return number(v) + "/s"
	case Percent:
		return number(v) + "%"
	}
	return number(v)
}

func formatSeconds(v float64) string {
	switch {
	case v >= 1:
		return number(v) + " s"
	case v >= 1e-3:
		return number(v*1e3) + " ms"
	}
	return number(v*1e6) + " µs"
}

func formatBytes(v float64) string {
	switch {
	case v >= 1<<20:
		return number(v/(1<<20)) + " MiB"
	case v >= 10<<10:
		return number(v/(1<<10)) + " KiB"
	}
	return number(v) + " B"
}

// number keeps three significant digits, and every digit before the point.
func number(v float64) string {
	if math.Abs(v) < 999.5 {
		return strconv.FormatFloat(v, 'g', 3, 64)
	}
	digits := strconv.FormatFloat(v, 'f', 0, 64)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}
