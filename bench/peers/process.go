package main

import (
	"bytes"
	"fmt"
	"os/exec"
	"time"
)

type finished struct {
	output             []byte
	seconds, peakBytes float64
}

// execute runs a command to its end. A child's peak memory starts from this process's own, which is
// why every table is read in Python and never here.
func execute(cmd *exec.Cmd) (finished, error) {
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	start := time.Now()
	output, err := cmd.Output()
	seconds := time.Since(start).Seconds()
	if err != nil {
		return finished{}, fmt.Errorf("%s: %w\n%s", cmd, err, bytes.TrimSpace(complaints.Bytes()))
	}
	return finished{output, seconds, peakBytes(cmd.ProcessState)}, nil
}
