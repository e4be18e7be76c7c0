#include "model/glm.h"
