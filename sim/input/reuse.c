/* A histogram file has sections like this one; other lines are ignored.
 *
 *     title
 *     Histogram of col sizes:                                  shares of the distinct IDs
 *     (0, 1]: 0.473
 *     (32768+: 0.000
 *     Ratio of index distribution at different column sizes:   shares of the lookups
 *     (0, 1]: 0.069
 *
 * The second kind is used if it is there, as the first rounds the hottest IDs away. */
#include "sim/input/reuse.h"

#include <math.h>
#include <string.h>

#include "sim/base/message.h"
#include "sim/input/random.h"
#include "sim/input/rehash.h"

enum { MAX_FILE_BYTES = 4 << 20, MAX_BUCKETS = 1024, MAX_REPEATS = 1 << 30 };

static const char ID_HEADING[] = SC_REUSE_ID_HEADING, LOOKUP_HEADING[] = SC_REUSE_LOOKUP_HEADING;

bool sc_reuse_recognise(const ScByteStream *stream)
{
    return strstr(stream->data, ID_HEADING) != NULL || strstr(stream->data, LOOKUP_HEADING) != NULL;
}

static double mean_repeats(ScReuseBucket bucket)
{
    return ((double)bucket.low + 1 + bucket.high) / 2;
}

/* "(2, 4]: 0.139", or "(32768+: 0.019", which we take to end at twice its start. */
static bool parse_bucket(const char *line, ScReuseBucket *bucket)
{
    char *at;
    uint64_t low = g_ascii_strtoull(line + 1, &at, 10), high = 2 * low;
    if (*at == ',')
        high = g_ascii_strtoull(at + 1, &at, 10);
    if (!g_str_has_prefix(at, "]:") && !g_str_has_prefix(at, "+:"))
        return false;
    const char *number = at + 2;
    *bucket = (ScReuseBucket){(uint32_t)low, (uint32_t)high, g_ascii_strtod(number, &at)};
    return at != number && *at == '\0' && low < high && high <= MAX_REPEATS && bucket->share >= 0 &&
           bucket->share <= 1;
}

static bool add_bucket(GArray *buckets, const char *line)
{
    ScReuseBucket bucket;
    uint32_t reached =
        buckets->len > 0 ? g_array_index(buckets, ScReuseBucket, buckets->len - 1).high : 0;
    if (!parse_bucket(line, &bucket) || bucket.low < reached || buckets->len == MAX_BUCKETS)
        return false;
    g_array_append_val(buckets, bucket);
    return true;
}

/* Reads the section that starts at lines[first]. Returns the number of a bad line, or 0. */
static int parse_section(char **lines, int first, GArray *buckets, bool *of_lookups)
{
    bool inside = false;
    for (int i = first; lines[i] != NULL; i++) {
        bool lookups = g_str_has_prefix(lines[i], LOOKUP_HEADING);
        if (lookups || g_str_has_prefix(lines[i], ID_HEADING)) {
            if (buckets->len > 0 && (*of_lookups || !lookups))
                break;
            g_array_set_size(buckets, 0);
            *of_lookups = lookups;
            inside = true;
        } else if (lines[i][0] == '(' && inside) {
            if (!add_bucket(buckets, lines[i]))
                return i + 1;
        } else if (buckets->len > 0 && lines[i][0] != '[' && lines[i][0] != '\0') {
            break;
        }
    }
    return 0;
}

static double total_share(const GArray *buckets)
{
    double total = 0;
    for (guint i = 0; i < buckets->len; i++)
        total += g_array_index(buckets, ScReuseBucket, i).share;
    return total;
}

static void make_shares_of_lookups(GArray *buckets, bool of_lookups)
{
    ScReuseBucket *bucket = (ScReuseBucket *)buckets->data;
    for (guint i = 0; !of_lookups && i < buckets->len; i++)
        bucket[i].share *= mean_repeats(bucket[i]);
    double total = total_share(buckets);
    for (guint i = 0; i < buckets->len; i++)
        bucket[i].share /= total;
}

static char **read_lines(const char *path, GError **error)
{
    g_autoptr(ScByteStream) stream = sc_byte_stream_open(path, error);
    if (stream == NULL || !sc_byte_stream_start_text(stream, NULL, error) ||
        !sc_byte_stream_fill(stream, MAX_FILE_BYTES + 1, error))
        return NULL;
    if (stream->size > MAX_FILE_BYTES) {
        sc_bad_input(error, "%s: is over 4 MiB, the limit for a reuse histogram", path);
        return NULL;
    }
    const char *line_ends = strchr(stream->data, '\n') != NULL ? "\n" : "\r";
    char **lines = g_strsplit_set(stream->data, line_ends, -1);
    for (char **line = lines; *line != NULL; line++)
        g_strstrip(*line);
    return lines;
}

ScReuse *sc_reuse_load(const char *path, const char *section, GError **error)
{
    g_auto(GStrv) lines = read_lines(path, error);
    if (lines == NULL)
        return NULL;
    int first = 0;
    while (lines[first] != NULL &&
           (section != NULL ? strcmp(lines[first], section) != 0 : lines[first][0] == '\0'))
        first++;
    if (lines[first] == NULL && section != NULL) {
        sc_bad_input(error, "%s: no line reads \"%s\"; `section` is the title above a histogram",
                     path, section);
        return NULL;
    }

    g_autoptr(ScReuse) reuse = g_new0(ScReuse, 1);
    reuse->buckets = g_array_new(FALSE, FALSE, sizeof(ScReuseBucket));

    bool of_lookups = false;
    int bad_line = parse_section(lines, first, reuse->buckets, &of_lookups);
    double total = total_share(reuse->buckets);
    if (bad_line > 0)
        sc_bad_input(error,
                     "%s:%d: expected a bucket such as `(2, 4]: 0.139`, above the last one and "
                     "with a share from 0 to 1",
                     path, bad_line);
    else if (reuse->buckets->len == 0)
        sc_bad_input(error, "%s: has no buckets under a line that starts \"%s\" or \"%s\"", path,
                     LOOKUP_HEADING, ID_HEADING);
    else if (fabs(total - 1) > 0.02)
        sc_bad_input(error, "%s: the histogram's shares add up to %.3f, not 1", path, total);
    else {
        make_shares_of_lookups(reuse->buckets, of_lookups);
        return g_steal_pointer(&reuse);
    }
    return NULL;
}

void sc_reuse_free(ScReuse *reuse)
{
    if (reuse == NULL)
        return;
    g_array_unref(reuse->buckets);

    g_free(reuse);
}

/* Within a bucket, repeats fall off as in real traces: the smaller of two uniform draws. */
static uint32_t draw_repeats(ScReuseBucket bucket, uint64_t *random)
{
    uint32_t one = sc_random_below(random, bucket.high - bucket.low);
    uint32_t other = sc_random_below(random, bucket.high - bucket.low);
    return bucket.low + 1 + MIN(one, other);
}

double sc_reuse_distinct_ids(const ScReuse *reuse, double lookups)
{
    double distinct = 0;
    for (guint i = 0; i < reuse->buckets->len; i++) {
        ScReuseBucket bucket = g_array_index(reuse->buckets, ScReuseBucket, i);
        double span = bucket.high - bucket.low;
        distinct += lookups * bucket.share / (bucket.low + 1 + (span - 1) * (2 - 1 / span) / 6);
    }
    return distinct;
}

static void shuffle(int32_t *ids, uint32_t count, uint64_t *random)
{
    for (uint32_t left = count; left > 1; left--) {
        uint32_t pick = sc_random_below(random, left);
        int32_t last = ids[left - 1];
        ids[left - 1] = ids[pick];
        ids[pick] = last;
    }
}

/* Buckets are filled from the hottest down, and what is too little for one more ID of a bucket
 * passes to the next. Repeated IDs take the first ranks, and so come back in every batch; those
 * that occur once are taken from anywhere in the rest of the vocabulary. */
void sc_reuse_draw(const ScReuse *reuse, uint32_t vocab, uint64_t random, int32_t *ids,
                   uint32_t count)
{
    uint32_t made = 0, rank = 0;
    double share = 0;
    for (guint i = reuse->buckets->len; i-- > 0;) {
        ScReuseBucket bucket = g_array_index(reuse->buckets, ScReuseBucket, i);
        share += bucket.share;
        uint32_t goal = (uint32_t)MIN(share * count + 0.5, count);
        while (bucket.high > 1 && goal - made > bucket.low) {
            uint32_t repeats = draw_repeats(bucket, &random);
            int32_t id = sc_rehash((int32_t)(rank++ % vocab), vocab);
            for (uint32_t end = MIN(made + repeats, goal); made < end; made++)
                ids[made] = id;
        }
    }
    uint32_t hot = rank < vocab ? rank : 0, cold = vocab - hot;
    for (uint32_t next = sc_random_below(&random, cold); made < count; made++, next++)
        ids[made] = sc_rehash((int32_t)(hot + next % cold), vocab);
    shuffle(ids, count, &random);
}
