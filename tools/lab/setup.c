#include "setup.h"

heddle_lab_setup lab_set_up(const command_line *line, trace_names *shown)
{
    return (heddle_lab_setup)HEDDLE_LAB_SETUP(.options = command_options(line),
                                              .durations = command_value(line, "durations"),
                                              .flags =
                                                  command_value(line, "time-policy") ? HEDDLE_TIME_POLICY : 0,
                                              .warn = lab_warn_once, .user = shown);
}

void lab_warn_once(const char *message, void *shown)
{
    trace_names *names = shown;
    uint32_t number, known = (uint32_t)names->texts.count;
    if (!trace_names_add(names, message, &number) || number == known)
        command_warn("%s", message);
}

int lab_check_machine(heddle_lab_setup setup)
{
    setup.policy = "eager";
    setup.durations = NULL;
    return heddle_lab_check(NULL, &setup);
}
