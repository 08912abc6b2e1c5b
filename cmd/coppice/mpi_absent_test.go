//go:build !mpi

package main

import (
	"strings"
	"testing"
)

func TestBuildWithoutMPISaysHowToGetIt(t *testing.T) {
	if got := invoke(t, trainSales+"--mpi"); got.status != 1 || !strings.Contains(got.stderr, "-tags mpi") {
		t.Errorf("got %+v", got)
	}
}
