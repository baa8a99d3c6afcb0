package task

// Parse reads a task file's bytes, in any encoding that textfile accepts. The
// syntax goes by name's extension, or by the text if that is neither .toml nor
// .ini. lookupEnv resolves ${NAME} in TOML. The error is an *Error.
func Parse(name string, text []byte, lookupEnv func(string) (string, bool)) (*Task, error) {
	return nil, &Error{File: name, Message: "task files cannot be read yet"}
}
