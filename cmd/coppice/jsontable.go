package main

import (
	"encoding/json"
	"math"

	"github.com/coppice-ml/coppice/data"
)

// number is a float that JSON gives as null where it is not finite.
type number float64

func (n number) MarshalJSON() ([]byte, error) {
	if math.IsNaN(float64(n - n)) {
		return []byte("null"), nil
	}
	return json.Marshal(float64(n))
}

// jsonWriter prints a table as one object, with a list for each column.
type jsonWriter struct {
	app     *app
	fields  []data.Field
	columns map[string][]json.RawMessage
}

func newJSONWriter(a *app, fields []data.Field) *jsonWriter {
	w := &jsonWriter{app: a, fields: fields, columns: map[string][]json.RawMessage{}}
	for _, field := range fields {
		w.columns[field.Name] = []json.RawMessage{}
	}
	return w
}

func (w *jsonWriter) Write(batch *data.Batch) error {
	for j, field := range w.fields {
		column := &batch.Columns[j]
		for i := range batch.Rows {
			cell, err := number(column.Value(i)).MarshalJSON()
			if field.Kind == data.Text && column.Codes[i] != data.Missing {
				cell, err = json.Marshal(column.Levels[column.Codes[i]])
			}
			if err != nil {
				return err
			}
			w.columns[field.Name] = append(w.columns[field.Name], cell)
		}
	}
	return nil
}

func (w *jsonWriter) Close() error { return printResult(w.app, w.columns, "") }
