package boost

// Every built-in kind of function registers itself, so that Load knows it.
import (
	_ "github.com/coppice-ml/coppice/linear"
	_ "github.com/coppice-ml/coppice/linear/spline"
	_ "github.com/coppice-ml/coppice/tree/linearleaf"
)
