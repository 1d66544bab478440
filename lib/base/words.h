/* Words as people type them. The header stands alone, so that clients of the public headers may use it too.
 */
#ifndef HD_WORDS_H
#define HD_WORDS_H

#include <stdbool.h>
#include <string.h>

/* Our words are ASCII. The C library's calls follow the program's locale, and in Turkish I is not a big i. */
static inline int hd_lower(int letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static inline bool hd_same_letter(char a, char b)
{
    return hd_lower(a) == hd_lower(b);
}

static inline bool hd_begins_with(const char *text, const char *word)
{
    while (*word && hd_same_letter(*text, *word))
        text++, word++;
    return !*word;
}

static inline bool hd_same_word(const char *a, const char *b)
{
    return hd_begins_with(a, b) && !a[strlen(b)];
}

static inline bool hd_has_word(const char *text, const char *word)
{
    while (*text && !hd_begins_with(text, word))
        text++;
    return *text || !*word;
}

/* Parses on, yes, true or 1, and their opposites, in any letter case. False for any other word. */
static inline bool hd_parse_boolean(const char *word, bool *value)
{
    static const char *const words[] = {"off", "on", "0", "1", "no", "yes", "false", "true"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (hd_same_word(word, words[i])) {
            *value = i % 2;
            return true;
        }
    return false;
}

/* For the text of an option that is known to be valid, such as heddle_option_value() gives. */
static inline bool hd_is_on(const char *word)
{
    bool value;
    return hd_parse_boolean(word, &value) && value;
}

/* Counts insertions, deletions, changes and swaps of neighbours. It ignores letter case, and whatever follows
 * the length of any name that we offer. */
static inline size_t hd_edit_distance(const char *a, const char *b)
{
    enum { LONGEST = 63 };
    size_t a_length = strnlen(a, LONGEST), b_length = strnlen(b, LONGEST), rows[3][LONGEST + 1];
    for (size_t i = 0; i <= a_length; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            size_t gap = 1 + (above[j] < row[j - 1] ? above[j] : row[j - 1]);
            size_t change = above[j - 1] + !hd_same_letter(a[i - 1], b[j - 1]);
            row[j] = gap < change ? gap : change;
            bool swapped =
                i > 1 && j > 1 && hd_same_letter(a[i - 1], b[j - 2]) && hd_same_letter(a[i - 2], b[j - 1]);
            if (swapped && two_above[j - 2] + 1 < row[j])
                row[j] = two_above[j - 2] + 1;
        }
    }
    return rows[a_length % 3][b_length];
}

#endif
