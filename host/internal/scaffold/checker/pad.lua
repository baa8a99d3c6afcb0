after.title = after.title .. "  "
