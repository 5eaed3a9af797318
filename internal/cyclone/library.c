// What can be found out about the Cyclone library that was loaded, and changed in it.
#define _GNU_SOURCE
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "glue.h"

static const ElfW(Phdr) *find_segment(const struct dl_phdr_info *object, uint32_t type, uintptr_t address) {
  for (const ElfW(Phdr) *s = object->dlpi_phdr; s < object->dlpi_phdr + object->dlpi_phnum; s++)
    if (s->p_type == type && address - (object->dlpi_addr + s->p_vaddr) < s->p_memsz) return s;
  return NULL;
}

// A string constant of the library identifies both it and its segment of read-only data.
static uintptr_t get_constant_address(void) { return (uintptr_t)dds_strretcode(DDS_RETCODE_OK); }

static int copy_if_cyclone(struct dl_phdr_info *object, size_t size, void *library) {
  if (find_segment(object, PT_LOAD, get_constant_address()) == NULL) return 0;
  *(struct dl_phdr_info *)library = (struct dl_phdr_info){
      .dlpi_addr = object->dlpi_addr, .dlpi_name = object->dlpi_name,
      .dlpi_phdr = object->dlpi_phdr, .dlpi_phnum = object->dlpi_phnum};
  return 1;
}

static struct dl_phdr_info find_library(void) {
  struct dl_phdr_info library = {.dlpi_name = ""};
  dl_iterate_phdr(copy_if_cyclone, &library);
  return library;
}

bus_library bus_describe_library(void) {
  const struct dl_phdr_info library = find_library();
  const ElfW(Phdr) *segment = find_segment(&library, PT_LOAD, get_constant_address());
  if (segment == NULL) return (bus_library){.path = ""};
  return (bus_library){library.dlpi_name, (const char *)(library.dlpi_addr + segment->p_vaddr), segment->p_memsz};
}

bool bus_serdata_fits(void) {
  const struct ddsi_sertype type = {0};
  struct {
    struct ddsi_serdata serdata;
    unsigned char guard[256];
  } probe;
  memset(&probe, 0xff, sizeof probe);
  ddsi_serdata_init(&probe.serdata, &type, SDK_DATA);
  for (size_t i = 0; i < sizeof probe.guard; i++)
    if (probe.guard[i] != 0xff) return false;
  return true;
}

static uintptr_t get_dynamic_value(const struct dl_phdr_info *library, int tag) {
  for (const ElfW(Phdr) *s = library->dlpi_phdr; s < library->dlpi_phdr + library->dlpi_phnum; s++)
    if (s->p_type == PT_DYNAMIC)
      for (const ElfW(Dyn) *entry = (const void *)(library->dlpi_addr + s->p_vaddr); entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag) return entry->d_un.d_val;
  return 0;
}

static const char *get_dynamic_table(const struct dl_phdr_info *library, int tag) {
  const uintptr_t value = get_dynamic_value(library, tag); // only some loaders relocate it
  return (const char *)(value < library->dlpi_addr ? library->dlpi_addr + value : value);
}

bool bus_redirect_import(const char *name, void *replacement) {
  const struct dl_phdr_info library = find_library();
  if (library.dlpi_name[0] == '\0') return false; // linked statically, so its imports are everyone's
  const ElfW(Sym) *symbols = (const void *)get_dynamic_table(&library, DT_SYMTAB);
  const char *names = get_dynamic_table(&library, DT_STRTAB), *table = get_dynamic_table(&library, DT_JMPREL);
  const size_t stride = get_dynamic_value(&library, DT_PLTREL) == DT_RELA ? sizeof(ElfW(Rela)) : sizeof(ElfW(Rel));
  const size_t table_size = get_dynamic_value(&library, DT_PLTRELSZ), page_size = (size_t)getpagesize();
  for (size_t offset = 0; offset < table_size; offset += stride) {
    const ElfW(Rel) *relocation = (const void *)(table + offset);
    const size_t symbol = sizeof(void *) == 8 ? ELF64_R_SYM((uint64_t)relocation->r_info) : ELF32_R_SYM(relocation->r_info);
    if (strcmp(names + symbols[symbol].st_name, name) != 0) continue;

    const uintptr_t entry = library.dlpi_addr + relocation->r_offset, page = entry & ~(page_size - 1);
    if (mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) != 0) return false;
    __atomic_store_n((void **)entry, replacement, __ATOMIC_RELEASE);
    if (find_segment(&library, PT_GNU_RELRO, page + page_size - 1) != NULL) mprotect((void *)page, page_size, PROT_READ);
    return true;
  }
  return false;
}
