package boost_test

import (
	"context"
	"fmt"
	"log"

	"github.com/coppice-ml/coppice/boost"
	"github.com/coppice-ml/coppice/data"
	"github.com/coppice-ml/coppice/tree"
)

func ExampleTrain() {
	flats, err := data.NewTable("flats",
		data.Numbers("area", []float64{30, 60, 90, 30, 60, 90}),
		data.Texts("town", []string{"Bath", "Bath", "Bath", "Hull", "Hull", "Hull"}),
		data.Numbers("rent", []float64{900, 1400, 1900, 500, 700, 900}),
	)
	if err != nil {
		log.Fatal(err)
	}
	trees := tree.Plain()
	trees.MinLeafRows = 1
	settings := boost.Plain("rent")
	settings.Stages = []boost.Stage{{trees}}

	ctx := context.Background()
	result, err := boost.Train(ctx, flats, settings)
	if err != nil {
		log.Fatal(err)
	}
	rents, err := result.Model.Predict(ctx, flats)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.0f\n", rents[0])
	// Output: [900 1400 1900 500 700 900]
}
