package confine

// Access has nothing to restrict with on this system.
func Access(Grants) ([]string, error) { return []string{"no Landlock, which only Linux has"}, nil }
