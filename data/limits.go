package data

import "fmt"

// The largest input that the readers accept.
const (
	MaxRows      = 1 << 40
	MaxColumns   = 2_000_000
	MaxLineBytes = 64 << 20 // one row of a text file
	MaxBlockSize = 2 << 30  // one compressed page or buffer, unpacked
)

// BatchRows returns how many rows a batch of that many dense columns should
// have. It is a multiple of 64.
func BatchRows(columns int) int {
	const fewest, most, values = 256, 1 << 16, 1 << 19
	return min(max(values/max(columns, 1), fewest), most) &^ 63
}

// CheckNames refuses repeated column names, and more than MaxColumns.
func CheckNames(names []string) error {
	if len(names) > MaxColumns {
		return fmt.Errorf("there are %d columns; the limit is %d", len(names), MaxColumns)
	}
	seen := make(map[string]bool, len(names))
	for _, name := range names {
		if seen[name] {
			return fmt.Errorf("two columns are named %.60q; rename one", name)
		}
		seen[name] = true
	}
	return nil
}
