package data

import (
	"fmt"
	"strings"
)

// Kind says what a column's values mean.
type Kind string

// The kinds of column. Every kind but Text is held as numbers.
const (
	Number  Kind = "number"
	Boolean Kind = "boolean" // 0 or 1
	Time    Kind = "time"    // seconds since 1970-01-01 UTC
	Text    Kind = "text"    // categories
)

// Field names a column and its kind.
type Field struct {
	Name string `json:"name"`
	Kind Kind   `json:"kind"`
}

// FoldName returns the form in which two column names are compared.
func FoldName(name string) string {
	return strings.ToLower(strings.TrimSpace(name))
}

// Names finds columns by name, whatever their letter case or surrounding
// spaces. An exact match wins.
type Names struct {
	names  []string
	exact  map[string]int
	folded map[string][]int
}

// IndexNames prepares names for look-up.
func IndexNames(names []string) Names {
	index := Names{names, make(map[string]int, len(names)), make(map[string][]int, len(names))}
	for i, name := range names {
		index.exact[name] = i
		key := FoldName(name)
		index.folded[key] = append(index.folded[key], i)
	}
	return index
}

// Find returns the position of the column called name.
func (n Names) Find(name string) (int, error) {
	if i, ok := n.exact[name]; ok {
		return i, nil
	}
	switch matches := n.folded[FoldName(name)]; len(matches) {
	case 0:
		return 0, fmt.Errorf("no column %q; the columns are %s", name, ListNames(n.names))
	case 1:
		return matches[0], nil
	default:
		return 0, fmt.Errorf("column %q could be %q or %q; spell it exactly", name, n.names[matches[0]], n.names[matches[1]])
	}
}

// ListNames quotes the first few names for a message.
func ListNames(names []string) string {
	const most = 12
	quoted := make([]string, 0, most)
	for _, name := range names[:min(most, len(names))] {
		quoted = append(quoted, fmt.Sprintf("%.60q", name))
	}
	list := strings.Join(quoted, ", ")
	if len(names) > most {
		list += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return list
}
