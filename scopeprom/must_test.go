package scopeprom_test

// must returns the value, and panics on an error that the test cannot go on from.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
