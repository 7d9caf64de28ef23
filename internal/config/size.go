package config

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Size is a number of bytes, written with a unit as in "256MiB".
type Size int64

// sizeUnits has the largest first, and each before any unit that it ends with.
var sizeUnits = []struct {
	name  string
	bytes Size
}{{"GiB", 1 << 30}, {"MiB", 1 << 20}, {"KiB", 1 << 10}, {"GB", 1e9}, {"MB", 1e6}, {"kB", 1e3}, {"B", 1}, {"", 1}}

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Size) UnmarshalText(text []byte) error {
	for _, unit := range sizeUnits {
		digits, found := strings.CutSuffix(strings.ToLower(string(text)), strings.ToLower(unit.name))
		if n, err := strconv.ParseInt(strings.TrimSpace(digits), 10, 64); found && err == nil && n >= 0 && n <= math.MaxInt64/4/int64(unit.bytes) {
			*s = Size(n) * unit.bytes
			return nil
		}
	}
	return fmt.Errorf(`%q is not a size: write a whole number and its unit, such as "256MiB" or "2GiB"`, text)
}

func (s Size) String() string {
	for _, unit := range sizeUnits {
		if s >= unit.bytes && s%unit.bytes == 0 {
			return fmt.Sprint(int64(s/unit.bytes), unit.name)
		}
	}
	return fmt.Sprint(int64(s), "B")
}
