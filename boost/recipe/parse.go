package recipe

import (
	"encoding/csv"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
)

// Set gives a setting, by its name or flag, the value that text spells.
func (r *Recipe) Set(name, text string) error {
	for _, setting := range r.Settings() {
		if name == setting.Name || name == setting.Flag() {
			if err := setting.Parse(text); err != nil {
				return fmt.Errorf("%s: %q: %w", name, text, err)
			}
			return nil
		}
	}
	return fmt.Errorf("unknown setting %q", name)
}

// Parse sets the value. A list is a row of CSV, and is added to.
func (s Setting) Parse(text string) error {
	if s.Value.Kind() != reflect.Slice {
		return parseInto(s.Value, text)
	}
	if text == "" {
		return nil
	}
	reader := csv.NewReader(strings.NewReader(text))
	reader.LazyQuotes = true
	items, err := reader.Read()
	for _, item := range items {
		element := reflect.New(s.Value.Type().Elem()).Elem()
		if err := parseInto(element, item); err != nil {
			return err
		}
		s.Value.Set(reflect.Append(s.Value, element))
	}
	return err
}

// JoinList spells items as Parse reads a list.
func JoinList(items []string) string {
	var row strings.Builder
	_ = csv.NewWriter(&row).WriteAll([][]string{items}) // a builder takes every write
	return strings.TrimSuffix(row.String(), "\n")
}

func parseInto(field reflect.Value, text string) error {
	if field.Kind() == reflect.Pointer {
		field.Set(reflect.New(field.Type().Elem()))
		field = field.Elem()
	}
	number := strings.TrimSpace(text)
	switch field.Kind() {
	case reflect.Int:
		value, err := strconv.ParseInt(number, 10, strconv.IntSize)
		field.SetInt(value)
		return unless(err, "it must be a whole number")
	case reflect.Uint64:
		value, err := strconv.ParseUint(number, 10, 64)
		field.SetUint(value)
		return unless(err, "it must be a whole number of at least 0")
	case reflect.Float64:
		value, err := strconv.ParseFloat(number, 64)
		field.SetFloat(value)
		return unless(err, "it must be a number")
	case reflect.Bool:
		value, err := strconv.ParseBool(number)
		field.SetBool(value)
		return unless(err, "it must be true or false")
	default:
		field.SetString(text)
		return nil
	}
}

func unless(err error, complaint string) error {
	if err != nil {
		return errors.New(complaint)
	}
	return nil
}

// Flags spells the settings that are given as command-line words.
func (r *Recipe) Flags() []string {
	var words []string
	for _, setting := range r.Settings() {
		if setting.Value.IsZero() {
			continue
		}
		switch value := reflect.Indirect(setting.Value); value.Kind() {
		case reflect.Bool:
			words = append(words, strings.TrimSuffix(fmt.Sprintf("--%s=%v", setting.Flag(), value), "=true"))
		case reflect.Slice:
			var items []string
			for _, item := range value.Seq2() {
				items = append(items, fmt.Sprint(item))
			}
			words = append(words, "--"+setting.Flag(), JoinList(items))
		default:
			words = append(words, "--"+setting.Flag(), fmt.Sprint(value))
		}
	}
	return words
}
