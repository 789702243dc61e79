/* Tables of ids, and the quick decoder of the varints that ids are stored as. */
#include "format/base/idtable.h"
#include "format/container/definitions.h"
#include "tests/unit/support.h"

#define KEYS 3000

/* Ten keys share each hash, and probes run past the end of the table. */
static uint32_t poor_hash(uint32_t key)
{
	return UINT32_MAX - key / 10 * 7;
}

static void ids_are_found_whatever_their_hashes(UNUSED void **state)
{
	struct id_table table = { 0 };
	uint32_t ids[KEYS] = { 0 }, keys[KEYS + 1] = { 0 };
	unsigned seed = 1;

	for (int i = 0; i < 3 * KEYS; i++) {
		const uint32_t key = rand_r(&seed) % KEYS;

		assert_int_equal(id_table_find(&table, poor_hash(key), id, keys[id] == key),
				 ids[key]);
		if (ids[key])
			continue;
		ids[key] = table.count + 1;
		keys[ids[key]] = key;
		id_table_add(&table, poor_hash(key), ids[key]);
	}
	id_table_clear(&table);
	assert_int_equal(id_table_find(&table, poor_hash(keys[1]), id, id == 1), 0);
	id_table_deinit(&table);
}

static void both_decoders_of_varints_agree_on_any_bytes(UNUSED void **state)
{
	unsigned seed = 1;

	for (int round = 0; round < 20000; round++) {
		uint8_t bytes[12];

		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] = rand_r(&seed) >> 8;

		struct cursor plain = cursor_over(bytes_of(bytes, rand_r(&seed) % sizeof(bytes)));
		struct cursor quick = plain;

		while (cursor_ok(&plain)) {
			assert_int_equal(varied_varint_get(&quick), cursor_varint(&plain));
			assert_int_equal(cursor_offset(&quick), cursor_offset(&plain));
			assert_int_equal(cursor_ok(&quick), cursor_ok(&plain));
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ids_are_found_whatever_their_hashes),
		cmocka_unit_test(both_decoders_of_varints_agree_on_any_bytes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
