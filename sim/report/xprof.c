/* Packed protocol buffers merge when they are joined. So each slice is packed as it comes, as a
 * line with one event, and added to its line's bytes. Planes are built in the same way. */
#include "sim/report/xprof.h"

#include <errno.h>

#include "sim/base/message.h"
#include "sim/report/xplane.pb-c.h"

typedef struct {
    GString *bytes;
    GHashTable *ids[2]; /* of the names of events, and of stats */
    GPtrArray *lines;
} Plane;

struct ScXprofLine {
    Plane *plane;
    GString *bytes;
};

struct ScXprof {
    GPtrArray *planes; /* by number, with NULL for those that have no line */
};

static void append_packed(GString *bytes, const ProtobufCMessage *message)
{
    gsize before = bytes->len;
    g_string_set_size(bytes, before + protobuf_c_message_get_packed_size(message));
    protobuf_c_message_pack(message, (uint8_t *)bytes->str + before);
}

static void free_line(void *data)
{
    ScXprofLine *line = data;
    g_string_free(line->bytes, TRUE);
    g_free(line);
}

static void free_plane(void *data)
{
    Plane *plane = data;
    if (plane == NULL)
        return;
    g_string_free(plane->bytes, TRUE);
    g_hash_table_unref(plane->ids[0]);
    g_hash_table_unref(plane->ids[1]);
    g_ptr_array_unref(plane->lines);
    g_free(plane);
}

ScXprof *sc_xprof_new(void)
{
    ScXprof *profile = g_new(ScXprof, 1);
    profile->planes = g_ptr_array_new_with_free_func(free_plane);
    return profile;
}

void sc_xprof_free(ScXprof *profile)
{
    g_ptr_array_unref(profile->planes);
    g_free(profile);
}

static Plane *plane_new(int number, const char *name)
{
    Plane *plane = g_new(Plane, 1);
    plane->bytes = g_string_new(NULL);
    for (int i = 0; i < 2; i++)
        plane->ids[i] = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    plane->lines = g_ptr_array_new_with_free_func(free_line);
    Sc__Xprof__Plane head = SC__XPROF__PLANE__INIT;
    head.has_id = true;
    head.id = number;
    head.name = (char *)name;
    append_packed(plane->bytes, &head.base);
    return plane;
}

ScXprofLine *sc_xprof_add_line(ScXprof *profile, int plane, const char *plane_name, int line,
                               const char *line_name)
{
    g_ptr_array_set_size(profile->planes, MAX((int)profile->planes->len, plane + 1));
    if (profile->planes->pdata[plane] == NULL)
        profile->planes->pdata[plane] = plane_new(plane, plane_name);
    ScXprofLine *added = g_new(ScXprofLine, 1);
    *added = (ScXprofLine){profile->planes->pdata[plane], g_string_new(NULL)};
    g_ptr_array_add(added->plane->lines, added);
    Sc__Xprof__Line head = SC__XPROF__LINE__INIT;
    head.has_id = true;
    head.id = line;
    head.name = (char *)line_name;
    append_packed(added->bytes, &head.base);
    return added;
}

/* A plane stores each name once, and its events refer to it by number. */
static int64_t id_of(Plane *plane, bool is_stat, const char *text)
{
    GHashTable *ids = plane->ids[is_stat];
    guint id = GPOINTER_TO_UINT(g_hash_table_lookup(ids, text));
    if (id != 0)
        return id;
    id = g_hash_table_size(ids) + 1;
    g_hash_table_insert(ids, g_strdup(text), GUINT_TO_POINTER(id));
    Sc__Xprof__Name name = SC__XPROF__NAME__INIT;
    Sc__Xprof__NameEntry entry = SC__XPROF__NAME_ENTRY__INIT;
    Sc__Xprof__Plane part = SC__XPROF__PLANE__INIT;
    entry.key = name.id = id;
    entry.value = &name;
    name.name = (char *)text;
    part.stat_names = part.event_names = (Sc__Xprof__NameEntry *[]){&entry};
    part.n_stat_names = is_stat;
    part.n_event_names = !is_stat;
    append_packed(plane->bytes, &part.base);
    return id;
}

void sc_xprof_add_slice(ScXprofLine *line, const ScSlice *slice)
{
    Sc__Xprof__Stat stats[SC_SLICE_ARGUMENTS + 1];
    Sc__Xprof__Stat *list[SC_SLICE_ARGUMENTS + 1];
    Sc__Xprof__Event event = SC__XPROF__EVENT__INIT;
    event.metadata_id = id_of(line->plane, false, slice->name);
    event.offset_ps = slice->start;
    event.duration_ps = slice->end - slice->start;
    event.stats = list;
    event.n_stats = (size_t)slice->argument_count + (slice->source != NULL);
    for (int i = 0; i < (int)event.n_stats; i++) {
        bool is_source = i == slice->argument_count;
        list[i] = &stats[i];
        sc__xprof__stat__init(&stats[i]);
        stats[i].metadata_id =
            id_of(line->plane, true, is_source ? "source" : slice->arguments[i].name);
        stats[i].has_text_id = is_source;
        stats[i].has_number = !is_source;
        if (is_source)
            stats[i].text_id = (uint64_t)id_of(line->plane, true, slice->source);
        else
            stats[i].number = slice->arguments[i].value;
    }
    Sc__Xprof__Line part = SC__XPROF__LINE__INIT;
    part.events = (Sc__Xprof__Event *[]){&event};
    part.n_events = 1;
    append_packed(line->bytes, &part.base);
}

static void append_plane(GString *bytes, Plane *plane)
{
    for (guint i = 0; i < plane->lines->len; i++) {
        const GString *line = ((ScXprofLine *)plane->lines->pdata[i])->bytes;
        Sc__Xprof__Plane part = SC__XPROF__PLANE__INIT;
        part.lines = &(ProtobufCBinaryData){line->len, (uint8_t *)line->str};
        part.n_lines = 1;
        append_packed(plane->bytes, &part.base);
    }
    Sc__Xprof__Space part = SC__XPROF__SPACE__INIT;
    part.planes = &(ProtobufCBinaryData){plane->bytes->len, (uint8_t *)plane->bytes->str};
    part.n_planes = 1;
    append_packed(bytes, &part.base);
}

bool sc_xprof_write(ScXprof *profile, const char *folder, GError **error)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    Sc__Xprof__Space head = SC__XPROF__SPACE__INIT;
    head.hostnames = (char *[]){"scsim"};
    head.n_hostnames = 1;
    append_packed(bytes, &head.base);
    for (guint i = 0; i < profile->planes->len; i++) {
        if (profile->planes->pdata[i] != NULL)
            append_plane(bytes, profile->planes->pdata[i]);
        g_clear_pointer(&profile->planes->pdata[i], free_plane);
    }
    /* XProf keeps what it has read in the session's folder, and would show that for a new profile.
     */
    g_autofree char *sum =
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, bytes->str, (gssize)bytes->len);
    g_autofree char *run = g_strdup_printf("%s/plugins/profile/scsim_%.8s", folder, sum);
    g_autofree char *path = g_build_filename(run, "scsim.xplane.pb", NULL);
    g_autoptr(GError) cause = NULL;
    if (g_mkdir_with_parents(run, 0777) == 0 &&
        g_file_set_contents(path, bytes->str, (gssize)bytes->len, &cause))
        return true;
    return sc_fail(error, SC_STATUS_IO_ERROR, "cannot write the profile for XProf: %s",
                   cause != NULL ? cause->message : g_strerror(errno));
}
