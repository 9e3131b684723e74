#include "engine/functions/scalar/string/text.h"
#include "engine/types/utf8.h"

typedef char Block __attribute__((vector_size(16)));

/* Past this length, checking each candidate could take quadratic time, which memmem() avoids. */
#define LONGEST_FILTERED_PART 32

bool sk_text_is_among(SkText text, const char *words) {
    for (size_t length = 0; *words != '\0'; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if (length == text.length && g_ascii_strncasecmp(words, text.data, length) == 0)
            return true;
    }
    return false;
}

/* Tests the sixteen places from @start on at once for the part's first and last bytes. Skips those before @least. */
static inline size_t find_in_block(SkText text, size_t start, size_t least, SkText part) {
    Block first, last;
    memcpy(&first, text.data + start, sizeof first);
    memcpy(&last, text.data + start + part.length - 1, sizeof last);
    Block hits = (first == part.data[0]) & (last == part.data[part.length - 1]);
    uint64_t halves[2];
    memcpy(halves, &hits, sizeof halves);
    for (size_t half = 0; half < 2 && (halves[0] | halves[1]) != 0; half++) {
        for (uint64_t bits = halves[half] & UINT64_C(0x0101010101010101); bits != 0; bits &= bits - 1) {
            size_t at = start + half * 8 + (size_t)__builtin_ctzll(bits) / 8;
            if (at >= least && memcmp(text.data + at, part.data, part.length) == 0)
                return at;
        }
    }
    return SK_NOT_FOUND;
}

size_t sk_text_find(SkText text, size_t start, SkText part) {
    if (part.length > text.length - start)
        return SK_NOT_FOUND;
    if (part.length == 0)
        return start;
    if (part.length == 1 || part.length > LONGEST_FILTERED_PART) {
        const char *found = part.length == 1 ? memchr(text.data + start, part.data[0], text.length - start)
                                             : memmem(text.data + start, text.length - start, part.data, part.length);
        return found != NULL ? (size_t)(found - text.data) : SK_NOT_FOUND;
    }
    size_t end = text.length - part.length + 1;
    if (end < sizeof(Block)) {
        for (; start < end; start++)
            if (text.data[start] == part.data[0] && memcmp(text.data + start, part.data, part.length) == 0)
                return start;
        return SK_NOT_FOUND;
    }
    size_t found = SK_NOT_FOUND;
    for (; start < end && found == SK_NOT_FOUND; start += sizeof(Block))
        found = find_in_block(text, MIN(start, end - sizeof(Block)), start, part);
    return found;
}

size_t sk_text_span_until(SkText text, const char *bytes) {
    uint64_t wanted[4] = {0};
    for (const uint8_t *byte = (const uint8_t *)bytes; *byte != '\0'; byte++)
        wanted[*byte / 64] |= UINT64_C(1) << (*byte % 64);
    const uint8_t *data = (const uint8_t *)text.data;
    size_t at = 0;
    while (at < text.length && (wanted[data[at] / 64] >> (data[at] % 64) & 1) == 0)
        at++;
    return at;
}

gunichar sk_text_take_character(SkText *text) {
    size_t length = sk_utf8_skip(text->data, text->length, 1);
    gunichar character = (unsigned char)text->data[0];
    if (character >= 0x80)
        character = g_utf8_get_char_validated(text->data, (gssize)length);
    else
        length = 1;
    *text = sk_text_from(*text, length);
    return character > 0x10ffff ? 0xfffd : character;
}
