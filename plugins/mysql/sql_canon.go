package mysql

import (
	"strings"
	"unicode/utf8"
)

// repairExpression undoes what MySQL does to it: a second round of escapes, and each byte shown
// as the character of that number.
func repairExpression(printed string) string {
	raw := make([]byte, 0, len(printed))
	for _, r := range printed {
		if r > 0xff {
			return unescape(printed, 0)
		}
		raw = append(raw, byte(r))
	}
	return unescape(string(raw), 0)
}

// spellExpression deals with the charset that MySQL puts before each string. It is that of
// whichever client made or last altered the table, so it is copied but not compared.
func spellExpression(words tokens) (compared, exact string) {
	var plain, full tokens
	for i := 0; i < len(words); i++ {
		word, next := words[i], words.at(i+1)
		if !strings.HasPrefix(word.text, "_") || !next.isString() {
			plain, full = append(plain, word), append(full, word)
			continue
		}
		i++
		charset, value := modernName(word.text[1:]), next.value()
		word.text = "_" + charset + quoteText(value)
		isUnicode := strings.HasPrefix(charset, "utf8") && utf8.ValidString(value)
		if !isUnicode && !isASCII([]byte(value)) {
			word.text = "_" + charset + " " + quoteBytes(value)
		}
		full = append(full, word)
		if charset == "latin1" {
			value, isUnicode = string(appendLatin1(nil, []byte(value))), true
		}
		if (isUnicode || charset == "ascii") && !words.from(i+1).startsWith("collate") {
			word.text = quoteText(value)
		}
		plain = append(plain, word)
	}
	return plain.String(), full.String()
}
