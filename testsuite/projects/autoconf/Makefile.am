noinst_LIBRARIES = libdigest.a
libdigest_a_SOURCES = digest.c seed.S

check_PROGRAMS = test-digest
test_digest_LDADD = libdigest.a
TESTS = test-digest
