package boost

// Every built-in kind of function registers itself, so that Load knows it.
import (
	_ "github.com/coppice-ml/coppice/linear"
)
