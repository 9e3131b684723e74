/* The formats are those of RFC 1951 and RFC 1952. */
#include "engine/format/text/gzip_segment.h"

#include "engine/base/kernel.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#define LONGEST_CODE 15
#define LITERAL_TABLE_BITS 11
#define DISTANCE_TABLE_BITS 9
#define LENGTH_TABLE_BITS 7
#define END_OF_BLOCK 256
#define N_LITERALS 288 /* the fixed code has two more of each than may be used */
#define N_DISTANCES 32
#define N_USABLE_LITERALS 286
#define N_USABLE_DISTANCES 30
#define N_LENGTHS 19
#define SYMBOLS_PER_COPY 8
/* What one turn of the inner loop may write. */
#define OUTPUT_SLACK (258 + 2 * SYMBOLS_PER_COPY)
#define MOST_FALSE_STARTS 8

enum { BLOCK_STORED, BLOCK_FIXED, BLOCK_DYNAMIC };
enum { HAS_EXTRA = 4, HAS_NAME = 8 };
typedef enum { LITERALS, DISTANCES, LENGTHS } Alphabet;
typedef enum { NOT_IN_TABLE, LITERAL, NUMBER, END } Kind;

typedef struct {
    uint8_t n_bits;
    uint8_t kind : 4, n_extra_bits : 4;
    uint16_t value;
} Entry;

/* A Huffman code. Its short words are looked up, and the rest are counted out. */
typedef struct {
    Entry table[1 << LITERAL_TABLE_BITS];
    uint16_t counts[LONGEST_CODE + 1];
    Entry sorted[N_LITERALS];
} Code;

typedef struct {
    const uint8_t *in;
    uint64_t bit, end_bit; /* the first may overrun the second by less than the input's slack */
    uint16_t *out, *out_end;
    const uint16_t *oldest; /* that a match may copy */
    Code literals, distances;
} Inflater;

/* At least 57 bits. */
SK_INLINE uint64_t peek(const uint8_t *in, uint64_t bit) {
    uint64_t word;
    memcpy(&word, in + bit / 8, sizeof word);
    return GUINT64_FROM_LE(word) >> bit % 8;
}

SK_INLINE uint64_t low_bits(uint64_t bits, unsigned count) { return bits & ((UINT64_C(1) << count) - 1); }

static uint32_t take(Inflater *inflater, unsigned count) {
    inflater->bit += count;
    return (uint32_t)low_bits(peek(inflater->in, inflater->bit - count), count);
}

static bool has_bytes(const Inflater *inflater, size_t count) { return inflater->bit + 8 * count <= inflater->end_bit; }

static void align(Inflater *inflater) { inflater->bit += -inflater->bit % 8; }

/* Codes */

static Entry meaning(Alphabet alphabet, unsigned symbol) {
    if (alphabet == DISTANCES) {
        unsigned extra = symbol < 4 ? 0 : symbol / 2 - 1;
        unsigned base = symbol < 4 ? symbol : (2 + symbol % 2) << extra;
        return symbol < N_USABLE_DISTANCES ? (Entry){0, NUMBER, extra, base + 1} : (Entry){0};
    }
    if (symbol <= END_OF_BLOCK)
        return (Entry){0, symbol < END_OF_BLOCK ? LITERAL : END, 0, symbol};
    if (symbol >= N_USABLE_LITERALS - 1)
        return symbol < N_USABLE_LITERALS ? (Entry){0, NUMBER, 0, 258} : (Entry){0};
    unsigned step = symbol - END_OF_BLOCK - 1, extra = step < 8 ? 0 : step / 4 - 1;
    return (Entry){0, NUMBER, extra, (step < 8 ? step : (4 + step % 4) << extra) + 3};
}

static unsigned reverse(unsigned word, unsigned n_bits) {
    word = (word & 0x5555) << 1 | (word >> 1 & 0x5555);
    word = (word & 0x3333) << 2 | (word >> 2 & 0x3333);
    word = (word & 0x0f0f) << 4 | (word >> 4 & 0x0f0f);
    return ((word & 0xff) << 8 | word >> 8) >> (16 - n_bits);
}

/* False unless every word is used. But a block with one distance or none cannot use all. */
static bool build_code(Code *code, Alphabet alphabet, const uint8_t *lengths, unsigned n_symbols) {
    static const unsigned table_bits[] = {LITERAL_TABLE_BITS, DISTANCE_TABLE_BITS, LENGTH_TABLE_BITS};
    memset(code->counts, 0, sizeof code->counts);
    for (unsigned i = 0; i < n_symbols; i++)
        code->counts[lengths[i]]++;
    unsigned places[LONGEST_CODE + 1] = {0}, words[LONGEST_CODE + 1] = {0}, n_used = 0, word = 0;
    for (unsigned length = 1; length <= LONGEST_CODE; length++) {
        places[length] = n_used;
        words[length] = 2 * word;
        n_used += code->counts[length];
        word = 2 * word + code->counts[length];
    }
    if (word != 1U << LONGEST_CODE && !(alphabet == DISTANCES && n_used <= 1 && n_used == code->counts[1]))
        return false;
    unsigned table_size = 1U << table_bits[alphabet];
    memset(code->table, 0, table_size * sizeof(Entry));
    for (unsigned symbol = 0; symbol < n_symbols; symbol++) {
        unsigned length = lengths[symbol];
        if (length == 0)
            continue;
        Entry entry = meaning(alphabet, symbol);
        entry.n_bits = (uint8_t)length;
        code->sorted[places[length]++] = entry;
        unsigned first = reverse(words[length]++, length);
        for (unsigned i = first; length <= table_bits[alphabet] && i < table_size; i += 1U << length)
            code->table[i] = entry;
    }
    return true;
}

static Entry decode_long(const Code *code, uint64_t bits) {
    unsigned rank = 0, place = 0; /* among the words of this length, and of the first of them among all */
    for (unsigned length = 1; length <= LONGEST_CODE; length++, bits >>= 1) {
        rank = 2 * rank + (bits & 1);
        if (rank < code->counts[length])
            return code->sorted[place + rank];
        rank -= code->counts[length];
        place += code->counts[length];
    }
    return (Entry){0};
}

SK_INLINE Entry decode(const Code *code, unsigned table_bits, uint64_t bits) {
    Entry entry = code->table[low_bits(bits, table_bits)];
    return G_LIKELY(entry.kind != NOT_IN_TABLE) ? entry : decode_long(code, bits);
}

static bool build_fixed_codes(Inflater *inflater) {
    uint8_t literals[N_LITERALS], distances[N_DISTANCES];
    for (unsigned i = 0; i < N_LITERALS; i++)
        literals[i] = i < 144 ? 8 : i < 256 ? 9 : i < 280 ? 7 : 8;
    memset(distances, 5, sizeof distances);
    return build_code(&inflater->literals, LITERALS, literals, N_LITERALS) &&
           build_code(&inflater->distances, DISTANCES, distances, N_DISTANCES);
}

static bool read_lengths(Inflater *inflater, const Code *code, uint8_t *lengths, unsigned count) {
    for (unsigned i = 0; i < count;) {
        if (inflater->bit > inflater->end_bit)
            return false;
        Entry entry = decode(code, LENGTH_TABLE_BITS, peek(inflater->in, inflater->bit));
        inflater->bit += entry.n_bits;
        unsigned symbol = entry.value;
        if (symbol <= LONGEST_CODE) {
            lengths[i++] = (uint8_t)symbol;
            continue;
        }
        unsigned n_repeats = symbol == 18 ? take(inflater, 7) + 11 : take(inflater, symbol == 16 ? 2 : 3) + 3;
        if (n_repeats > count - i || (symbol == 16 && i == 0))
            return false;
        memset(lengths + i, symbol == 16 ? lengths[i - 1] : 0, n_repeats);
        i += n_repeats;
    }
    return true;
}

static bool read_codes(Inflater *inflater) {
    static const uint8_t order[N_LENGTHS] = {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
    unsigned n_literals = take(inflater, 5) + 257, n_distances = take(inflater, 5) + 1;
    unsigned n_lengths = take(inflater, 4) + 4;
    uint8_t lengths[N_LITERALS + N_DISTANCES] = {0};
    for (unsigned i = 0; i < n_lengths; i++)
        lengths[order[i]] = (uint8_t)take(inflater, 3);
    Code *of_lengths = &inflater->distances;
    return n_literals <= N_USABLE_LITERALS && n_distances <= N_USABLE_DISTANCES &&
           build_code(of_lengths, LENGTHS, lengths, N_LENGTHS) &&
           read_lengths(inflater, of_lengths, lengths, n_literals + n_distances) && lengths[END_OF_BLOCK] > 0 &&
           build_code(&inflater->distances, DISTANCES, lengths + n_literals, n_distances) &&
           build_code(&inflater->literals, LITERALS, lengths, n_literals);
}

/* Blocks */

SK_INLINE void copy_match(uint16_t *out, size_t distance, size_t length) {
    const uint16_t *from = out - distance;
    if (G_UNLIKELY(distance < SYMBOLS_PER_COPY)) {
        for (size_t i = 0; i < length; i++)
            out[i] = from[i];
        return;
    }
    for (size_t i = 0; i < 2 * SYMBOLS_PER_COPY; i += SYMBOLS_PER_COPY)
        memcpy(out + i, from + i, SYMBOLS_PER_COPY * sizeof *out);
    for (size_t i = 2 * SYMBOLS_PER_COPY; i < length; i += SYMBOLS_PER_COPY)
        memcpy(out + i, from + i, SYMBOLS_PER_COPY * sizeof *out);
}

static bool read_symbols(Inflater *inflater) {
    const uint8_t *in = inflater->in;
    const uint16_t *oldest = inflater->oldest, *out_end = inflater->out_end;
    uint16_t *out = inflater->out;
    for (uint64_t bit = inflater->bit, end_bit = inflater->end_bit; bit <= end_bit && out <= out_end;) {
        uint64_t bits = peek(in, bit);
        Entry entry = decode(&inflater->literals, LITERAL_TABLE_BITS, bits);
        bit += entry.n_bits;
        bits >>= entry.n_bits;
        if (entry.kind == LITERAL) {
            *out++ = entry.value;
            for (int i = 0; i < 3; i++, bit += entry.n_bits, bits >>= entry.n_bits) {
                entry = inflater->literals.table[low_bits(bits, LITERAL_TABLE_BITS)];
                if (entry.kind != LITERAL)
                    break;
                *out++ = entry.value;
            }
            continue;
        }
        if (entry.kind != NUMBER) {
            inflater->bit = bit;
            inflater->out = out;
            return entry.kind == END && bit <= end_bit;
        }
        size_t length = entry.value + low_bits(bits, entry.n_extra_bits);
        bits >>= entry.n_extra_bits;
        Entry far = decode(&inflater->distances, DISTANCE_TABLE_BITS, bits);
        size_t distance = far.value + low_bits(bits >> far.n_bits, far.n_extra_bits);
        bit += (unsigned)(entry.n_extra_bits + far.n_bits + far.n_extra_bits);
        if (far.kind != NUMBER || distance > (size_t)(out - oldest))
            return false;
        copy_match(out, distance, length);
        out += length;
    }
    return false;
}

static bool read_stored(Inflater *inflater) {
    align(inflater);
    size_t length = take(inflater, 16);
    if ((take(inflater, 16) ^ length) != 0xffff || !has_bytes(inflater, length) ||
        (ptrdiff_t)length > inflater->out_end - inflater->out)
        return false;
    for (size_t i = 0; i < length; i++)
        *inflater->out++ = (uint16_t)take(inflater, 8);
    return true;
}

/* Reads a member's trailer and the header of the next. */
static bool change_member(Inflater *inflater, SkGzipTrailer *trailer) {
    align(inflater);
    if (!has_bytes(inflater, 20))
        return false;
    trailer->crc = take(inflater, 32);
    trailer->length = take(inflater, 32);
    uint32_t magic = take(inflater, 24), flags = take(inflater, 8);
    if (magic != 0x088b1f || (flags & ~(unsigned)(HAS_EXTRA | HAS_NAME)) != 0)
        return false;
    inflater->bit += UINT64_C(6) * 8;
    if ((flags & HAS_EXTRA) != 0) {
        uint64_t length = take(inflater, 16);
        inflater->bit += 8 * length;
    }
    while ((flags & HAS_NAME) != 0 && has_bytes(inflater, 1) && take(inflater, 8) != 0)
        continue;
    inflater->oldest = inflater->out;
    return has_bytes(inflater, 1);
}

/* Adds to the segment only if it reaches the start of another block. */
static bool read_block(Inflater *inflater, SkGzipSegment *segment) {
    bool is_last = take(inflater, 1) != 0;
    unsigned type = take(inflater, 2);
    bool is_whole = type == BLOCK_STORED  ? read_stored(inflater)
                    : type == BLOCK_FIXED ? build_fixed_codes(inflater) && read_symbols(inflater)
                                          : type == BLOCK_DYNAMIC && read_codes(inflater) && read_symbols(inflater);
    SkGzipTrailer trailer = {(size_t)(inflater->out - segment->symbols)};
    if (!is_whole || (is_last && (segment->n_trailers == SK_GZIP_MOST_MEMBERS || !change_member(inflater, &trailer))))
        return false;
    if (is_last)
        segment->trailers[segment->n_trailers++] = trailer;
    segment->n_symbols = trailer.end;
    segment->end_bit = inflater->bit;
    return true;
}

/* Finding the first block */

/* The quick tests: a block's type and counts, and that the code of its code lengths uses every word. @shares has the
 * part of all words that three such lengths use, in 128ths. */
SK_INLINE bool may_start_block(const uint8_t *in, uint64_t bit, const uint8_t *shares) {
    uint64_t bits = peek(in, bit);
    if ((bits >> 1 & 3) != BLOCK_DYNAMIC || (bits >> 3 & 31) > 29 || (bits >> 8 & 31) > 29)
        return false;
    uint64_t lengths = low_bits(peek(in, bit + 17), 3 * ((unsigned)(bits >> 13 & 15) + 4));
    unsigned total = 0;
    for (unsigned i = 0; i < N_LENGTHS; i += 3)
        total += shares[lengths >> 3 * i & 511];
    return total == 128;
}

/* Gives @end if there is none. */
static uint64_t find_block(Inflater *inflater, uint64_t bit, uint64_t end) {
    uint8_t shares[512] = {0};
    for (unsigned i = 0; i < sizeof shares; i++)
        for (unsigned lengths = i; lengths > 0; lengths /= 8)
            shares[i] += lengths % 8 > 0 ? 128 >> lengths % 8 : 0;
    for (; bit < end; bit++) {
        if (!may_start_block(inflater->in, bit, shares))
            continue;
        inflater->bit = bit + 3;
        if (read_codes(inflater))
            break;
    }
    return bit;
}

void sk_gzip_segment_inflate(SkGzipSegment *segment, const uint8_t *in, size_t n_bytes, size_t n_wanted) {
    for (unsigned i = 0; i < SK_GZIP_WINDOW; i++)
        segment->symbols[i] = (uint16_t)(SK_GZIP_FIRST_PLACE + i);
    segment->n_symbols = SK_GZIP_WINDOW;
    segment->n_trailers = 0;
    Inflater inflater = {in, .end_bit = 8 * (uint64_t)n_bytes,
                         .out_end = segment->symbols + segment->capacity - OUTPUT_SLACK};
    uint64_t from = 0, wanted_bits = 8 * (uint64_t)MIN(n_wanted, n_bytes);
    for (int i = 0; i < MOST_FALSE_STARTS; i++, from = segment->first_bit + 1) {
        inflater.bit = segment->first_bit = segment->end_bit = find_block(&inflater, from, wanted_bits);
        inflater.oldest = segment->symbols;
        inflater.out = segment->symbols + SK_GZIP_WINDOW;
        while (segment->end_bit < wanted_bits && read_block(&inflater, segment))
            continue;
        if (segment->end_bit > segment->first_bit || segment->first_bit == wanted_bits)
            return;
    }
}
