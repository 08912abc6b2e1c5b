// Package boost trains gradient boosting models, and saves, loads and applies them.
//
// [Train] is the whole job for one table. [Prepare] reads a table once for
// several runs, such as folds. The result's [Model] never changes, so any number
// of goroutines may predict with it.
package boost
