/* Intrusive doubly linked lists. */
#ifndef HD_LIST_H
#define HD_LIST_H

#include <stdbool.h>
#include <stddef.h>

/* All zeros is an empty list, and a link that is in none. */
typedef struct hd_link {
    struct hd_link *next, *previous;
} hd_link;

typedef struct hd_list {
    hd_link *first, *last;
} hd_list;

#define hd_container(link, type, member) ((type *)(void *)((char *)(link)-offsetof(type, member)))

static inline bool hd_list_has(const hd_list *list, const hd_link *link)
{
    return link->previous || list->first == link;
}

/* A NULL `after` puts it first. */
static inline void hd_list_insert(hd_list *list, hd_link *after, hd_link *link)
{
    *link = (hd_link){.next = after ? after->next : list->first, .previous = after};
    *(link->next ? &link->next->previous : &list->last) = link;
    *(after ? &after->next : &list->first) = link;
}

static inline void hd_list_append(hd_list *list, hd_link *link)
{
    hd_list_insert(list, list->last, link);
}

static inline void hd_list_remove(hd_list *list, hd_link *link)
{
    *(link->previous ? &link->previous->next : &list->first) = link->next;
    *(link->next ? &link->next->previous : &list->last) = link->previous;
    *link = (hd_link){0};
}

/* Moves all of `from` to the back of a list. */
static inline void hd_list_splice(hd_list *list, hd_list *from)
{
    if (!from->first)
        return;
    from->first->previous = list->last;
    *(list->last ? &list->last->next : &list->first) = from->first;
    list->last = from->last;
    *from = (hd_list){0};
}

/* Moves all that is before `first` to the back. */
static inline void hd_list_rotate(hd_list *list, hd_link *first)
{
    if (!first->previous)
        return;
    list->last->next = list->first;
    list->first->previous = list->last;
    *list = (hd_list){first, first->previous};
    list->last->next = first->previous = NULL;
}

static inline void hd_list_forget(hd_list *list, hd_link *link)
{
    if (hd_list_has(list, link))
        hd_list_remove(list, link);
}

#endif
