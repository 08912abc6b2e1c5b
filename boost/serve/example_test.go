package serve_test

import (
	"fmt"
	"log"
	"os"

	"github.com/coppice-ml/coppice/boost/serve"
)

func Example() {
	file, err := os.Open("../interop/testdata/lightgbm.txt")
	if err != nil {
		log.Fatal(err)
	}
	model, err := serve.Read(file)
	if err != nil {
		log.Fatal(err)
	}
	const city = 0
	scorer, err := serve.Bind(model, []string{"city", "bill length", "shop"}, serve.Options{})
	if err != nil {
		log.Fatal(err)
	}

	var probability [1]float64
	if err := scorer.Row(probability[:], []float64{scorer.Code(city, "Lima"), 0.2, 33}); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f\n", probability[0])
	// Output: 0.777
}
