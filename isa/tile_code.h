/* Tile-code files: an assembled program, without its source. Numbers are little-endian, and a text
 * is a u16 length and that many bytes.
 *
 *   header        "\x89SCT\r\n\x1a\n", u32 version, 5 x i64 target
 *   instructions  u32 count; each is 64 bytes:
 *                   +--------+------+---------+-----------+---------+--------------+
 *                   | opcode | mask | vectors | registers | buffers | values       |
 *                   | u16    | u8   | 6 bits  | 6 x u8    | 6 x u8  | 6 x i64      |
 *                   +--------+------+---------+-----------+---------+--------------+
 *   buffers       u32 count; each: name, u8 space, u8 flags, i32 owner, u64 address, bytes, record
 *   labels        u32 count; each: name, u32 instruction
 *   semaphores    u32 count; each: name
 *   texts         in the order of the code: each `trap`'s comment, and each text operand
 */
#pragma once

#include "isa/program.h"

enum { SC_TILE_CODE_VERSION = 1 };

bool sc_is_tile_code(const void *data, size_t length);

GBytes *sc_tile_code_encode(const ScProgram *program);

/* The program is validated. Its source lines are those of its disassembly, under the name `path`.
 */
ScProgram *sc_tile_code_decode(const char *path, const void *data, size_t length, GError **error);
