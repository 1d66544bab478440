/* heddle machine: lists the presets, or prints one as a file to start from. */
#include <heddle/sim.h>
#include <stdio.h>
#include <strings.h>

#include "command.h"

static json_t *describe(const heddle_preset *preset)
{
    return json_pack("{ss ss ss ss}", "name", preset->name, "source", preset->source, "summary",
                     preset->summary, "text", preset->text);
}

static int list_presets(const command_line *line)
{
    json_t *list = command_wants_json(line) ? json_array() : NULL;
    const heddle_preset *preset;
    for (int i = 0; (preset = heddle_preset_at(i)); i++)
        if (list)
            json_array_append_new(list, describe(preset));
        else
            printf("%-12s %-11s %s\n", preset->name, preset->source, preset->summary);
    return command_wants_json(line) ? command_print_json(json_pack("{so}", "machines", list)) : EXIT_OK;
}

static int machine(const command_line *line)
{
    command_guess guess = {.word = command_word(line, 0)};
    if (!guess.word || strcasecmp(guess.word, "list") == 0)
        return list_presets(line);
    const heddle_preset *preset;
    for (int i = 0; (preset = heddle_preset_at(i)); i++) {
        command_offer(&guess, preset->name);
        if (strcasecmp(guess.word, preset->name) != 0)
            continue;
        if (command_wants_json(line))
            return command_print_json(describe(preset));
        fputs(preset->text, stdout);
        return EXIT_OK;
    }
    if (guess.nearest)
        return command_fail(EXIT_BAD_INPUT, "unknown preset '%s'; did you mean '%s'?", guess.word,
                            guess.nearest);
    return command_fail(EXIT_BAD_INPUT, "unknown preset '%s'; 'heddle machine' lists them", guess.word);
}

const command machine_command = {.name = "machine",
                                 .usage = "[PRESET]",
                                 .summary = "List the preset machines, or print one as a machine file",
                                 .flags = (const command_flag[]){{0}},
                                 .plain_words = 1,
                                 .run = machine};
