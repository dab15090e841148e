#include "gpu/generate/loose.h"

#include "core/numbers.h"

enum { FIRST_WORD, WHOLE_WORDS, LAST_BITS, RANGE_UNIFORMS };

static void declare_reader(text *out, const char *name, int words, const char *first) {
  const char *type = wgsl_words(32 * words);
  text_add(out, "fn %s(unit: u32) -> %s {\n  let at = %s + unit * %du;\n  return %s(", name, type,
           first, words, type);
  for (int word = 0; word < words; word++) text_add(out, "%s_words[at + %du], ", name, word);
  text_add(out, ");\n}\n");
}

// One thread owns the last word, so merging it needs no atomics.
static void declare_writer(text *out, const char *name, int words, const code *range) {
  text_add(out,
           "fn %s_word(word: u32, value: u32) {\n"
           "  let to = &%s_words[%s + word];\n"
           "  if word < %s {\n"
           "    *to = value;\n"
           "  } else if word == %s && %s != 0u {\n"
           "    *to = insertBits(*to, value, 0u, %s);\n"
           "  }\n}\n",
           name, name, range[FIRST_WORD].text, range[WHOLE_WORDS].text, range[WHOLE_WORDS].text,
           range[LAST_BITS].text, range[LAST_BITS].text);
  text_add(out, "fn %s(unit: u32, value: %s) {\n", name, wgsl_words(32 * words));
  for (int word = 0; word < words; word++) {
    text_add(out, "  %s_word(unit * %du + %du, value%s);\n", name, words, word,
             words > 1 ? code_of("[%d]", word).text : "");
  }
  text_add(out, "}\n");
}

void loose_bind(const bound_memory *memory, const char *name, shader_binding binding) {
  shader *shader = memory->shader;
  int words = memory->unit_bits / 32;
  binding.range_word = shader->uniforms.count;
  shader_bind(shader, code_of("%s_words", name).text, memory->atomic ? "atomic<u32>" : "u32",
              binding);
  code range[RANGE_UNIFORMS];
  for (int i = 0; i < RANGE_UNIFORMS; i++) range[i] = shader_uniform(shader, 0);
  text *out = &shader->declarations;
  if (memory->atomic) {
    text_add(out, "fn %s(unit: u32) -> u32 { return %s + unit; }\n", name, range[FIRST_WORD].text);
  } else if (binding.writable) {
    declare_writer(out, name, words, range);
  } else {
    declare_reader(out, name, words, range[FIRST_WORD].text);
  }
}

void loose_set_range(shader *shader, const shader_binding *binding, int64_t skipped_bytes,
                     int64_t bits) {
  uint32_t *range = &shader->uniforms.items[binding->range_word];
  range[FIRST_WORD] = (uint32_t)(skipped_bytes / 4);
  range[WHOLE_WORDS] = (uint32_t)min64(bits / 32, UINT32_MAX);
  range[LAST_BITS] = (uint32_t)(bits % 32);
}
