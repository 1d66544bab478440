/* Suggestions for misspelt names. */
#include "command.h"

#include "base/words.h"

void command_offer(command_guess *guess, const char *name)
{
    size_t typed = strlen(guess->word), known = strlen(name);
    size_t distance = hd_edit_distance(guess->word, name);
    bool abbreviates = typed >= 3 && strncmp(guess->word, name, typed) == 0;
    if ((abbreviates || distance <= (known + 2) / 3) && (!guess->nearest || distance < guess->distance)) {
        guess->nearest = name;
        guess->distance = distance;
    }
}
