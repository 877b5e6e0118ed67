#pragma once

/* Marks what libshapejit exports; every other symbol is hidden. */
#define SHAPEJIT_API __attribute__((visibility("default")))
