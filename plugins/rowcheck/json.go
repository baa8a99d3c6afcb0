package rowcheck

import (
	"bytes"
	"encoding/json"
	"slices"
)

// appendJSON spells a document with sorted keys, no spaces, and one form of each string and number.
// A key that is there twice stays so.
func appendJSON(dst, text []byte) []byte {
	if !json.Valid(text) { // which also bounds its depth
		return append(dst, text...)
	}
	dst, _ = appendNode(dst, text)
	return dst
}

func skipSpace(text []byte) []byte {
	for len(text) > 0 && text[0] <= ' ' {
		text = text[1:]
	}
	return text
}

// appendNode takes the first value of valid JSON, and returns what follows it.
func appendNode(dst, text []byte) (_, rest []byte) {
	switch text = skipSpace(text); text[0] {
	case '"':
		return appendString(dst, text)
	case '[':
		for dst, text = append(dst, '['), skipSpace(text[1:]); text[0] != ']'; text = skipComma(text) {
			dst, text = appendNode(dst, text)
			dst = append(dst, ',')
		}
		return append(dst, ']'), text[1:]
	case '{':
		return appendObject(dst, text)
	}
	end := bytes.IndexAny(text, ",]} \t\r\n")
	if end < 0 {
		end = len(text)
	}
	return appendNumber(dst, text[:end]), text[end:] // a word is no number, and stays
}

func skipComma(text []byte) []byte {
	return skipSpace(bytes.TrimPrefix(skipSpace(text), []byte(",")))
}

func appendObject(dst, text []byte) (_, rest []byte) {
	type member struct{ key, value []byte }
	var members []member
	for text = skipSpace(text[1:]); text[0] != '}'; text = skipComma(text) {
		var m member
		m.key, text = appendString(nil, text)
		m.value, text = appendNode(nil, skipSpace(text)[1:])
		members = append(members, m)
	}
	slices.SortStableFunc(members, func(a, b member) int { return bytes.Compare(a.key, b.key) })
	dst = append(dst, '{')
	for _, m := range members {
		dst = append(append(append(append(dst, m.key...), ':'), m.value...), ',')
	}
	return append(dst, '}'), text[1:]
}

func appendString(dst, text []byte) (_, rest []byte) {
	end := 1
	for ; text[end] != '"'; end++ {
		if text[end] == '\\' {
			end++
		}
	}
	quoted, rest := text[:end+1], text[end+1:]
	var plain string
	// Decoding would make one character of every half of a surrogate pair.
	if !bytes.Contains(quoted, []byte(`\`)) || json.Unmarshal(quoted, &plain) != nil || bytes.ContainsRune([]byte(plain), '\uFFFD') {
		return append(dst, quoted...), rest
	}
	dst = append(dst, '"')
	for _, c := range []byte(plain) {
		if c == '"' || c == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, c)
	}
	return append(dst, '"'), rest
}
