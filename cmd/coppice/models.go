package main

import "github.com/coppice-ml/coppice/boost"

// loadModel returns nil for an empty path.
func loadModel(path string) (*boost.Model, error) {
	if path == "" {
		return nil, nil
	}
	return boost.Load(path)
}
