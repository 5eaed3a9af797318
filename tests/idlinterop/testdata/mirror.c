// mirror xcdr1|xcdr2 TYPE...
//
// For each type it reads the topic "in", unpacks each sample into idlc's struct, and writes that
// to "out", where it keeps the last of each instance. It prints the key hash and the key's MD5 of
// keyed samples. The topics' names begin with the type's, with "/" for "::". It repeats disposals,
// and writes two samples of its own.
#include <string.h>

#include <dds/ddsi/ddsi_keyhash.h>
#include <dds/ddsi/ddsi_serdata.h>

#include "constructs.h"
#include "listed.h"
#include "peer.h"
#include "recursive.h"

static const dds_topic_descriptor_t *const types[] = {
    &interop_Primitives_desc,      &interop_Enumerations_desc,  &interop_Collections_desc,
    &interop_ByLong_desc,          &interop_ByEnum_desc,        &interop_Unions_desc,
    &interop_Derived_desc,         &interop_Externals_desc,     &interop_Second_desc,
    &interop_Optionals_desc,       &interop_Older_desc,         &interop_Newer_desc,
    &interop_Loose_desc,           &interop_Looser_desc,        &interop_Hashed_desc,
    &interop_FewerMembers_desc,    &interop_keyed_Fitting_desc, &interop_keyed_Text_desc,
    &interop_keyed_BoundedText_desc, &interop_keyed_Aligned_desc, &interop_keyed_Scalars_desc,
    &interop_keyed_Nested_desc,    &interop_keyed_Growing_desc, &interop_keyed_Reordered_desc,
    &interop_keyed_Inherited_desc, &interop_Listed_desc,        &interop_Tree_desc,
};

enum { type_count = sizeof types / sizeof *types };

static dds_entity_t participant;
static bool force_xcdr2;

static dds_entity_t topic_of(const dds_topic_descriptor_t *type, const char *suffix) {
  char name[200], *end = name;
  for (const char *c = type->m_typename; *c; c += *c == ':' ? 2 : 1) {
    *end++ = *c == ':' ? '/' : *c;
  }
  sprintf(end, "/%s", suffix);
  return CHECK(dds_create_topic(participant, type, name, NULL, NULL));
}

static dds_qos_t *durable(void) {
  dds_qos_t *qos = reliable();
  dds_qset_durability(qos, DDS_DURABILITY_TRANSIENT_LOCAL);
  return qos;
}

static dds_entity_t writer_of(const dds_topic_descriptor_t *type, const char *suffix) {
  dds_qos_t *qos = durable();
  if (force_xcdr2) {
    dds_qset_data_representation(qos, 1, (dds_data_representation_id_t[]){DDS_DATA_REPRESENTATION_XCDR2});
  }
  return CHECK(dds_create_writer(participant, topic_of(type, suffix), qos, NULL));
}

static void write_own_samples(void) {
  interop_Primitives numbers = {
      .flag = true, .real = -0.5, .letter = 'q', .huge = INT64_MIN, .raw = 0xfe, .single = 1.25f, .tiny = -3,
      .most = UINT64_MAX, .little = 4, .brief = -5, .more = 6, .some = 7, .whole = -8,
  };
  CHECK(dds_write(writer_of(&interop_Primitives_desc, "own"), &numbers));

  interop_Point points[] = {{1, 1.5}, {2, 2.5}};
  interop_Loose loose = {
      .raw = 1, .brief = 2, .hue = interop_BLUE, .real = 3.5, .text = "from C",
      .path = {._length = 2, ._buffer = points}, .line = {4, 5, 6}, .names = {"a", "b"}, .grown = {7, {8, 9}},
      .choice = {._d = interop_EAST, ._u.inner = {._d = 4, ._u.pair = {10, 11}}}, .bits = interop_A7,
  };
  CHECK(dds_write(writer_of(&interop_Loose_desc, "own"), &loose));
}

static void print_key_hash(const struct ddsi_serdata *data, bool force_md5, const char *end) {
  ddsi_keyhash_t hash;
  ddsi_serdata_get_keyhash(data, &hash, force_md5);
  for (size_t i = 0; i < sizeof hash.value; i++) {
    printf("%02x", hash.value[i]);
  }
  printf("%s", end);
}

static void reflect(const dds_topic_descriptor_t *type, dds_entity_t reader, dds_entity_t writer) {
  struct ddsi_serdata *data;
  dds_sample_info_t info;
  while (CHECK(dds_takecdr(reader, &data, 1, &info, 0)) == 1) {
    void *sample = dds_alloc(type->m_size);
    if (info.valid_data && ddsi_serdata_to_sample(data, sample, NULL, NULL)) {
      if (type->m_nkeys > 0) {
        print_key_hash(data, false, " ");
        print_key_hash(data, true, "\n");
        // This sends the key alone, which the reader must not take for a message.
        CHECK(dds_dispose(writer, sample));
      }
      CHECK(dds_write(writer, sample));
    } else if (info.instance_state == DDS_IST_NOT_ALIVE_DISPOSED) {
      CHECK(dds_instance_get_key(reader, info.instance_handle, sample));
      CHECK(dds_dispose(writer, sample));
    }
    dds_sample_free(sample, type, DDS_FREE_ALL);
    ddsi_serdata_unref(data);
  }
}

int main(int argc, char **argv) {
  participant = join();
  force_xcdr2 = strcmp(argv[1], "xcdr2") == 0;
  dds_entity_t readers[type_count] = {0}, writers[type_count] = {0};
  for (int i = 0; i < type_count; i++) {
    for (int arg = 2; arg < argc; arg++) {
      if (strcmp(argv[arg], types[i]->m_typename) == 0) {
        writers[i] = writer_of(types[i], "out");
        readers[i] = CHECK(dds_create_reader(participant, topic_of(types[i], "in"), durable(), NULL));
      }
    }
  }
  write_own_samples();
  while (running()) {
    for (int i = 0; i < type_count; i++) {
      if (readers[i] != 0) {
        reflect(types[i], readers[i], writers[i]);
      }
    }
  }
  return dds_delete(participant);
}
