#include "base/utf8.h"

uint32_t ock_utf8_next(const char **text)
{
    static const uint32_t smallest[] = {0, 0x80, 0x800, 0x10000};
    const unsigned lead = (unsigned char)*(*text)++;
    if (lead < 0x80)
        return lead;
    const int more = (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0);
    uint32_t code = lead & (0x7FU >> more);
    for (int m = 0; m < more; m++) {
        if ((**text & 0xC0) != 0x80)
            return OCK_NOT_UTF8;
        code = code << 6 | (*(*text)++ & 0x3F);
    }
    const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    return more == 0 || code < smallest[more] || code > 0x10FFFF || surrogate ? OCK_NOT_UTF8 : code;
}

bool ock_is_utf8(const char *text)
{
    while (*text)
        if (ock_utf8_next(&text) == OCK_NOT_UTF8)
            return false;
    return true;
}
