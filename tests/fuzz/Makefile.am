# The parsers' properties: seeded in `make test`, and under libFuzzer in `make fuzz`.
SERIAL_SUITES += tests/fuzz/test_parsers
tests_fuzz_test_parsers_SOURCES = tests/fuzz/test_parsers.c tests/fuzz/properties.c

EXTRA_PROGRAMS += tests/fuzz/fuzzer
tests_fuzz_fuzzer_SOURCES = tests/fuzz/fuzzer.c tests/fuzz/properties.c
tests_fuzz_fuzzer_LDADD = libcore.la
tests_fuzz_fuzzer_LDFLAGS = -fsanitize=fuzzer

FUZZ_SECONDS = 60
.PHONY: fuzz
fuzz:
	$(srcdir)/tests/fuzz/fuzz.sh fuzzing $(FUZZ_SECONDS)

.PHONY: fuzzer
fuzzer: $(BUILT_SOURCES)
	@$(MAKE) $(AM_MAKEFLAGS) tests/fuzz/fuzzer
