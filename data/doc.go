// Package data holds typed columns and the re-readable sources they come from.
//
// A [Source] hands out its rows one [Batch] at a time and can do so again, so
// a table never has to fit in memory. A [Table] is the source for Go slices.
// File formats live in sub-packages, so that a program which only predicts
// links none of them.
package data
