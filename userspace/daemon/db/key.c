// SPDX-License-Identifier: MIT
/* Expiring keys. As in Redis, a key lives through the millisecond that is its expiry time. */
#include "internal.h"

#define NOTICES_PER_WORK 8

static bool has_expired(const struct db *db, const struct item *key)
{
	return key->due && db->now > key->due;
}

void key_timer_expired(struct db *db, struct item *key)
{
	struct slice name = db->rows->read_key_name(db->store, key->number);

	buffer_append(&db->notices, &name.size, sizeof(name.size));
	buffer_append(&db->notices, name.data, name.size);
	db->work += (1 + key->pages) * db->subscription_count / NOTICES_PER_WORK;
	item_delete(db, key);
}

/* An expired key is hidden, but only its timer deletes it, so that reading works on a full disk. */
struct item *key_find(struct db *db, struct slice name)
{
	struct item *key = db_find(db, NULL, ITEM_KEY, name);

	return key && !has_expired(db, key) ? key : NULL;
}

void key_set(struct db *db, struct slice name, struct slice value, int64_t expires)
{
	struct digest digest = db_digest(db, name);
	struct item *old = index_find(&db->keys, &digest, -1), *key;

	if (old && has_expired(db, old))
		key_timer_expired(db, old);
	else if (old)
		item_delete(db, old);
	key = item_new(old, NULL, ITEM_KEY, digest);
	key->number = store_new_number(db->store);
	key->due = expires;
	item_set_size(key, name, value);
	db->rows->add_key(db->store, &(struct key_row){ key->number, name, value, expires });
	item_set_state(db, key, ITEM_DELAYED);
}

void key_set_expiry(struct db *db, struct item *key, int64_t expires)
{
	item_touch(db, key);
	key->due = expires;
	db->rows->expire_key(db->store, key->number, expires);
}

void key_drain_notices(struct db *db, void (*notice)(void *context, struct slice name),
		       void *context)
{
	struct slice name;

	for (size_t at = 0; at < db->notices.size; at += sizeof(name.size) + name.size) {
		memcpy(&name.size, db->notices.data + at, sizeof(name.size));
		name.data = db->notices.data + at + sizeof(name.size);
		db->expired_keys++;
		notice(context, name);
	}
	buffer_clear(&db->notices);
}
