/* The include folders and the definitions with which a DM's QFunctions are read. */
#include "form/form.h"

enum { MOST_WORDS = 64 };

typedef struct {
  PetscInt count;
  char *words[MOST_WORDS];
} Words;

typedef struct {
  Words folders, definitions;
} Preprocessor;

static const char preprocessor_key[] = "SumacPreprocessor";

static PetscErrorCode DestroyPreprocessor(CompatContents contents) {
  Preprocessor *p = CompatContentsPointer(contents);

  PetscFunctionBegin;
  for (int i = 0; i < MOST_WORDS; i++) {
    PetscCall(PetscFree(p->folders.words[i]));
    PetscCall(PetscFree(p->definitions.words[i]));
  }
  PetscCall(PluginFreeContents(contents));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddWord(Words *list, const char word[]) {
  PetscFunctionBegin;
  PluginCheck(list->count < MOST_WORDS, PETSC_ERR_SUP, "'%s' is past the limit of %d include folders or definitions.",
              word, MOST_WORDS);
  PetscCall(PetscStrallocpy(word, &list->words[list->count++]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadWords(DM dm, const char option[], Words *list) {
  char text[MOST_WORDS * 256] = "", *rest;
  const char *prefix;

  PetscFunctionBegin;
  PetscCall(DMGetOptionsPrefix(dm, &prefix));
  PetscCall(PetscOptionsGetString(NULL, prefix, option, text, sizeof text, NULL));
  for (const char *word = strtok_r(text, ",", &rest); word; word = strtok_r(NULL, ",", &rest))
    PetscCall(AddWord(list, word));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetPreprocessor(DM dm, Preprocessor **p) {
  PetscFunctionBegin;
  PluginCheckObject(dm, DM_CLASSID, "the DM");
  PetscCall(PluginGetAttached((PetscObject)dm, preprocessor_key, (void **)p));
  if (*p) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PluginCallocSmall(1, p));
  PetscCall(PluginAttach((PetscObject)dm, preprocessor_key, *p, DestroyPreprocessor));
#if defined(PETSC_USE_64BIT_INDICES)
  PetscCall(AddWord(&(*p)->definitions, "PETSC_USE_64BIT_INDICES"));
#endif
  PetscCall(ReadWords(dm, "-dm_sumac_include", &(*p)->folders));
  PetscCall(ReadWords(dm, "-dm_sumac_define", &(*p)->definitions));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacAddIncludeFolder(DM dm, const char folder[]) {
  Preprocessor *p;

  PetscFunctionBegin;
  PluginCheckPointer(folder, "the folder");
  PetscCall(GetPreprocessor(dm, &p));
  PetscCall(AddWord(&p->folders, folder));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacAddDefinition(DM dm, const char definition[]) {
  Preprocessor *p;

  PetscFunctionBegin;
  PluginCheckPointer(definition, "the definition");
  PetscCall(GetPreprocessor(dm, &p));
  PetscCall(AddWord(&p->definitions, definition));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PreprocessorLend(DM dm, SumacQFunctionSource *source) {
  Preprocessor *p;

  PetscFunctionBegin;
  PetscCall(GetPreprocessor(dm, &p));
  source->num_folders = (int)p->folders.count;
  source->folders = (const char *const *)p->folders.words;
  source->num_definitions = (int)p->definitions.count;
  source->definitions = (const char *const *)p->definitions.words;
  PetscFunctionReturn(PETSC_SUCCESS);
}
