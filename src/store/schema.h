// The tables of store/records.h.
#pragma once

#include "store/sql.h"

extern const Schema store_schema;
