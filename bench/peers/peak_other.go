//go:build !unix

package main

import "os"

// peakBytes reports no figure: only Unix keeps one for a finished process.
func peakBytes(*os.ProcessState) float64 { return 0 }
