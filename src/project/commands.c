#include "project/commands.h"

#include "base/each.h"
#include "base/files.h"
#include "base/strings.h"
#include "project/internal.h"

// `words` as they would be typed in `directory`, which like them lies in the scratch copy.
static char *command_in(const Project *project, const char *directory, const char *const *words)
{
    g_autofree char *prefix = g_strconcat(directory, "/", NULL);
    g_autofree char *way = files_relative(project->directory, directory);
    bool elsewhere = !g_str_equal(directory, project->directory);
    g_autofree char *quoted_way = strings_quote(way);
    GString *text = g_string_new(NULL);
    if (elsewhere)
        g_string_printf(text, "(mkdir -p %s && cd %s && ", quoted_way, quoted_way);
    for (const char *const *word = words; *word; word++) {
        g_autoptr(GString) own = g_string_new(*word + (g_str_has_prefix(*word, prefix) ? strlen(prefix) : 0));
        g_string_replace(own, project->tree->mirror, "", 0);
        g_autofree char *quoted = strings_quote(own->str);
        g_string_append_printf(text, "%s%s", word == words ? "" : " ", quoted);
    }
    return g_string_free(g_string_append(text, elsewhere ? ")" : ""), FALSE);
}

// Takes `argv`.
static void add_command(const Project *project, GPtrArray *commands, const char *directory, GPtrArray *argv,
                        const char *output)
{
    strings_add_all(argv, ARGV("-o", output));
    g_ptr_array_add(commands, command_in(project, directory, strings_vector(argv)));
    g_ptr_array_unref(argv);
}

// Sources that the user listed share their flags, so one command compiles and links them.
static bool fits_one_command(const Project *project, const Variant *variant)
{
    EACH (const Unit, unit, project->units)
        if (unit->language != ((const Unit *)project->units->pdata[0])->language)
            return false;
    return !project->build_command && !variant->auxiliary;
}

static GPtrArray *one_command(const Project *project, const Variant *variant)
{
    GPtrArray *argv = build_compile_command(project, project->units->pdata[0], variant);
    g_autoptr(GPtrArray) link = build_link_command(project, variant, NULL);
    guint index;
    g_ptr_array_set_size(argv, (gint)argv->len - 2);
    if (g_ptr_array_find_with_equal_func(argv, "-x", g_str_equal, &index))
        g_ptr_array_remove_range(argv, index, 2);
    g_free(argv->pdata[0]);
    argv->pdata[0] = g_strdup(link->pdata[0]);
    guint flags_end = argv->len;
    EACH (const Unit, unit, project->units)
        strings_add(argv, unit->spelling);
    for (guint i = variant->driver ? 2 : 1, length; i < link->len; i += length) {
        const char *word = link->pdata[i];
        // A variant's own words may have their value joined to them.
        length = g_str_has_prefix(word, "-l") && word[2] ? 1 : MIN(flag_length(word), link->len - i);
        bool given = g_ptr_array_find_with_equal_func(argv, word, g_str_equal, &index) && index < flags_end;
        if (g_str_equal(word, "-l") && length == 2)
            g_ptr_array_add(argv, g_strconcat(word, link->pdata[i + 1], NULL));
        else if (!given || flag_traits(word) == FLAG_LINKING)
            for (guint k = 0; k < length; k++)
                strings_add(argv, link->pdata[i + k]);
    }
    return argv;
}

GPtrArray *project_build_commands(const Project *project, const Variant *variant, const char *directory)
{
    GPtrArray *commands = strings_new();
    const char *program = project->places->pdata[0];
    if (fits_one_command(project, variant)) {
        add_command(project, commands, project->link->directory, one_command(project, variant), program);
        return commands;
    }
    g_autofree char *folder = g_build_filename(directory, "objects", NULL);
    g_autofree char *quoted = strings_quote(folder);
    g_ptr_array_add(commands, g_strconcat("mkdir -p ", quoted, NULL));
    g_autoptr(GPtrArray) objects = strings_new();
    EACH (const Unit, unit, project->units) {
        char *object = g_strdup_printf("%s/unit%u.o", folder, unit_index);
        g_ptr_array_add(objects, object);
        add_command(project, commands, unit->directory, build_compile_command(project, unit, variant), object);
    }
    add_command(project, commands, project->link->directory,
                build_link_command(project, variant, strings_vector(objects)), program);
    return commands;
}

char *workload_command(const Project *project, const Workload *workload)
{
    g_autofree char *command = command_in(project, project->directory, (const char *const *)workload->argv);
    g_autofree char *input = strings_quote(workload->input ? workload->input : "/dev/null");
    return g_strconcat(command, " <", input, NULL);
}
