package main

import (
	"github.com/coppice-ml/coppice/boost"
	"github.com/coppice-ml/coppice/boost/interop"
)

// loadModel reads any format, and returns nil for an empty path.
func loadModel(path string) (*boost.Model, error) {
	if path == "" {
		return nil, nil
	}
	return interop.Load(path)
}
