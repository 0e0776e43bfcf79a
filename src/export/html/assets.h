/* The script and the style sheet that the build makes of web/. */
#ifndef WSG_EXPORT_HTML_ASSETS_H
#define WSG_EXPORT_HTML_ASSETS_H

struct wsg_page_asset {
    const char *text;
    unsigned char sha256[32];
};

extern const struct wsg_page_asset wsg_page_script, wsg_page_style;

#endif
