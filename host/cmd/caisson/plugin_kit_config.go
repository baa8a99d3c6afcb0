package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/caisson-dts/caisson/conformance"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/host/internal/textfile"
	"github.com/caisson-dts/caisson/sdk"
)

// sampleCell is a string, or false for NULL, which TOML lacks.
type sampleCell string

func (c *sampleCell) UnmarshalJSON(text []byte) error {
	if string(text) == "false" {
		*c = conformance.Null
		return nil
	}
	return json.Unmarshal(text, (*string)(c))
}

// readKitConfig reads the --config file of "plugin test" into s.
func readKitConfig(path string, s *conformance.Subject) error {
	var samples []struct {
		Schema, Table string
		Rows          [][]sampleCell
	}
	keys := map[string]struct {
		into any // what json decodes into
		form string
	}{
		"url":      {&s.URL, "a text"},
		"schema":   {&s.Schema, "a text"},
		"setup":    {&s.Setup, "an array of statements"},
		"settings": {&s.Settings, "a section, written [settings]"},
		"stream":   {&s.Stream, "a section of texts"},
		"skip":     {&s.Skip, `a section of "case" = "reason"`},
		"partner":  {&s.Partner, "a section with plugin, and perhaps url and settings"},
		"samples":  {&samples, "sections written [[samples]], with schema, table, and rows of texts or false"},
	}
	text, err := textfile.Read(path, task.MaxFileSize)
	if err != nil {
		return sdk.Errorf(sdk.CodeConfig, "read the configuration: %v", err)
	}
	err = task.EachTOML(path, text, func(name string, value json.RawMessage) error {
		key, known := keys[name]
		if !known {
			return errors.New("is not a key of the kit" + task.Suggest(name, slices.Sorted(maps.Keys(keys))))
		}
		decoder := json.NewDecoder(bytes.NewReader(value))
		if decoder.DisallowUnknownFields(); decoder.Decode(key.into) != nil || name == "partner" && s.Partner.Path == "" {
			return fmt.Errorf("must be %s", key.form) // json's own message could quote a secret
		}
		return nil
	})
	if err != nil {
		return sdk.Errorf(sdk.CodeConfig, "%v", err)
	}
	for _, sample := range samples {
		rows := make([][]string, len(sample.Rows))
		for i, row := range sample.Rows {
			for _, cell := range row {
				rows[i] = append(rows[i], string(cell))
			}
		}
		s.Samples = append(s.Samples, conformance.Sample{Table: sdk.TableName{Schema: sample.Schema, Name: sample.Table}, Rows: rows})
	}
	return nil
}
