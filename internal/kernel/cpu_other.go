//go:build !amd64 || purego

package kernel

func fastest() Set { return Go }
