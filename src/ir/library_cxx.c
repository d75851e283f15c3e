// The library table for the Itanium C++ ABI and libstdc++, by mangled name. Templates that the compiler instantiates
// have bodies and need no rows.
#include "ir/library_table.h"

#define CHAR_TRAITS "IcSt11char_traitsIcE"
#define STRING_CLASS "St7__cxx1112basic_string" CHAR_TRAITS "SaIcEE"
// A member of std::string, and a const one. `member` is its mangled name: its length, then the name.
#define STRING(member) "_ZN" STRING_CLASS member "E* "
#define CONST_STRING(member) "_ZNK" STRING_CLASS member "E* "
// A member of the file streams and their buffer, and of the string streams and theirs.
#define FILES(member)                                                                                                  \
    "_ZNSt14basic_ifstreamIc*" member "E* _ZNSt14basic_ofstreamIc*" member "E* "                                       \
    "_ZNSt13basic_fstreamIc*" member "E* "
#define TEXTS(prefix, member)                                                                                          \
    prefix "St7__cxx1119basic_istringstreamIc*" member "E* " prefix "St7__cxx1119basic_ostringstreamIc*" member        \
           "E* " prefix "St7__cxx1118basic_stringstreamIc*" member "E* "
#define IOS "St9basic_ios" CHAR_TRAITS "E"
// The constructors or destructors of the standard exceptions.
#define ERRORS(member) "_ZNSt*_error" member "E* _ZNSt16invalid_argument" member "E* _ZNSt12out_of_range" member "E* "

const LibraryRow library_cxx_rows[] = {
    // new and delete. Placement new is an inline function.
    {"_Znwm _Znam _ZnwmRKSt9nothrow_t _ZnamRKSt9nothrow_t _ZnwmSt11align_val_t* _ZnamSt11align_val_t*",
     "; allocates=a0"},
    {"_ZdlPv* _ZdaPv*", "; frees=a0"},

    // Exceptions
    {"__cxa_allocate_exception", "; opens=a0"},
    {"__cxa_free_exception", "; frees=a0"},
    {"__cxa_throw", "; throw throws retains"},
    {"__cxa_begin_catch __cxa_get_exception_ptr", "; catch static"},
    {"__cxa_end_catch _ZSt18uncaught_exceptionv _ZSt19uncaught_exceptionsv _ZNSt9exceptionD*", ""},
    {"__cxa_throw_bad_array_new_length _ZSt17__throw_bad_allocv _ZSt28__throw_bad_array_new_lengthv "
     "_ZSt20__throw_length_errorPKc",
     "; out_of_memory"},
    {"__cxa_rethrow __cxa_bad_cast __cxa_bad_typeid _Unwind_Resume _ZSt*__throw_*", "...r:str; throws"},
    {"_ZSt9terminatev __cxa_pure_virtual __cxa_deleted_virtual __cxa_call_unexpected __cxa_call_terminate "
     "_ZSt21__glibcxx_assert_fail*",
     "; exits"},
    {ERRORS("C?"), "w:object16 r:object"},
    {ERRORS("D?"), "rw:object16"},
    {"_ZNKSt13runtime_error4whatEv _ZNKSt11logic_error4whatEv", "r:object16; owned=a0"},

    // Statics and types
    {"__cxa_guard_acquire __cxa_guard_release __cxa_guard_abort", "; once"},
    {"__cxa_atexit __cxa_thread_atexit", "; calls=a0 later changes=the_exit_handlers"},
    {"__dynamic_cast", "r:8; inside=a0"},
    {"_ZNSt8ios_base4InitC* _ZNSt8ios_base4InitD* _ZSt21ios_base_library_initv _ZNSaIcEC* _ZNSaIcED*", ""},

    // Containers
    {LIBRARY_TO_STRING "*", "w:string - - r:str"},
    {"_ZSt18_Rb_tree_increment* _ZSt18_Rb_tree_decrement*", "r:nodes32; owned=a0"},
    {"_ZSt29_Rb_tree_insert_and_rebalance*", "- rw:nodes32 rw:nodes32 rw:nodes32; links"},
    {"_ZSt28_Rb_tree_rebalance_for_erase*", "rw:nodes32 rw:nodes32; links owned=a0"},
    {"_ZNSt8__detail15_List_node_base*", "...rw:nodes16; links"},
    // These are const, but remember when to grow next.
    {"_ZNKSt8__detail20_Prime_rehash_policy*", "rw:16"},
    {"_ZSt11_Hash_bytesPKvmm _ZSt15_Fnv_hash_bytesPKvmm", "r:a1"},

    // Clocks and entropy
    {"_ZNSt6chrono3_V212steady_clock3nowEv _ZNSt6chrono3_V212system_clock3nowEv", "; reads=the_clock"},
    {"_ZNSt13random_device7_M_init*", "w:object5000 r:string"},
    {"_ZNSt13random_device7_M_finiEv", "rw:object5000"},
    {"_ZNSt13random_device9_M_getvalEv", "rw:object5000; changes=the_system's_entropy"},
    {"_ZNSt6thread20hardware_concurrencyEv _ZNKSt5ctypeIcE13_M_widen_initEv", ""},
    {0},
};

const LibraryRow library_inline_rows[] = {
    {STRING("9_M_create"), "- rw:8; allocates"},
    {STRING("4swap"), "rw:string rw:string; links"},
    {STRING("9_M_append") STRING("10_M_replace") STRING("14_M_replace_aux"), "rw:string ...r; returns=a0"},
    {STRING("9_M_mutate") STRING("8_M_erase") STRING("12_M_construct") STRING("7reserve") STRING("6resize")
         STRING("9push_back") STRING("10_M_dispose") STRING("D?"),
     "rw:string ...r"},
    {STRING("15_M_replace_cold"), "rw:string rw - r"},
    {STRING("9_M_assign"), "rw:string r:string"},
    {STRING("6append") STRING("6assign") STRING("7replace") STRING("pL"),
     "rw:string ...r:object; returns=a0 may_throw"},
    {CONST_STRING("4find") CONST_STRING("5rfind") CONST_STRING("13find_first_of") CONST_STRING("12find_last_of")
         CONST_STRING("17find_first_not_of") CONST_STRING("16find_last_not_of") CONST_STRING("4size")
             CONST_STRING("6length") CONST_STRING("5empty") "_ZNK" STRING_CLASS "7compareEPKc "
                                                            "_ZNK" STRING_CLASS "7compareERKS4_",
     "r:string ...r:object"},
    {CONST_STRING("7compare"), "r:string ...r:object; may_throw"},
    {CONST_STRING("4copy"), "r:string w:a2; may_throw"},
    {CONST_STRING("5c_str") CONST_STRING("4data") CONST_STRING("7_M_data") CONST_STRING("ix") STRING("ix"),
     "r:string; owned=a0"},
    // A manipulator such as std::endl is a function, which these only call.
    {"_ZNSolsEPF*", "; prints=a0 returns=a0 calls=a1"},
    {"_ZNSirsEPF*", "; changes=a0 returns=a0 calls=a1"},
    {0},
};

const LibraryRow library_stream_rows[] = {
    // Output
    {"_ZNSolsEb _ZNSolsEs _ZNSolsEt _ZNSolsEi _ZNSolsEj _ZNSolsEl _ZNSolsEm _ZNSolsEx _ZNSolsEy _ZNSolsEf _ZNSolsEd "
     "_ZNSolsEe _ZNSolsEPKv _ZNSo9_M_insertI* _ZNSo3putEc _ZNSo5flushEv _ZNSo5seekpE* _ZSt4endlIc* _ZSt5flushIc* "
     "_ZSt4endsIc* _ZStlsIc*St5_Setw _ZStlsIc*St13_Setprecision _ZStlsIc*St8_Setfill* _ZStlsIc*St8_Setbase "
     "_ZStlsIc*etiosflags _ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_?",
     "; prints=a0 returns=a0"},
    {"_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_PK?", "- r:str; prints=a0 returns=a0"},
    {"_ZSt16__ostream_insertIc* _ZNSo5writeEPKcl", "- r:a2; prints=a0 returns=a0"},
    {"_ZStlsIc*RKNSt7__cxx1112basic_string*", "- r:string; prints=a0 returns=a0"},
    {"_ZStlsI*RKSt7complex*", "- r; prints=a0 returns=a0"},
    {"_ZNSo5tellpEv", "; reads=a0"},

    // Input
    {"_ZNSirsERi _ZNSirsERj _ZNSirsERf", "- w:4; changes=a0 returns=a0"},
    {"_ZNSirsERl _ZNSirsERm _ZNSirsERx _ZNSirsERy _ZNSirsERd", "- w:8; changes=a0 returns=a0"},
    {"_ZNSirsERb _ZNSirsERs _ZNSirsERt _ZNSirsERe _ZNSi10_M_extractI* _ZNSi3getERc _ZStrsIc*RS3_",
     "- w; changes=a0 returns=a0"},
    {"_ZStrsIc*RNSt7__cxx1112basic_string* _ZSt7getlineIc*RNSt7__cxx1112basic_string*",
     "- rw:string; changes=a0 returns=a0"},
    {"_ZNSi4readEPcl _ZNSi7getlineEPcl*", "- w:a2; changes=a0 returns=a0"},
    {"_ZNSi6ignoreE* _ZNSi5seekgE* _ZNSi5ungetEv _ZNSi7putbackEc _ZSt2wsIc*", "; changes=a0 returns=a0"},
    {"_ZNSi3getEv _ZNSi4peekEv", "; changes=a0"},
    {"_ZNSi5tellgEv _ZNKSi6gcountEv", "; reads=a0"},

    // State
    {"_ZNK" IOS "cvbEv _ZNK" IOS "ntEv _ZNK" IOS "4goodEv _ZNK" IOS "4failEv _ZNK" IOS "3eofEv _ZNK" IOS "3badEv "
     "_ZNK" IOS "7rdstateEv _ZNK" IOS "5widenEc " FILES("7is_open"),
     "; reads=a0"},
    {"_ZN" IOS "5clearE* _ZN" IOS "8setstateE* _ZN" IOS "4fillEc " FILES("5close"), "; changes=a0"},
    {"_ZNSt8ios_base15sync_with_stdioEb", "; changes=stdout"},
    {"_ZN" IOS "3tieEPSo", "; changes=a0 static"},

    // Files and text in memory. Only whole streams are made and destroyed here, not the bases of a derived class.
    {FILES("EC1"), "w:object ...r:object; changes=the_file_system"},
    {FILES("4open"), "- ...r:object; changes=a0"},
    {FILES("ED1"), "rw:object; changes=a0"},
    {TEXTS("_ZN", "EC1"), "w:object ...r:object"},
    {TEXTS("_ZN", "ED1"), "rw:object"},
    {TEXTS("_ZN", "3str"), "- r:string; changes=a0"},
    {TEXTS("_ZNK", "3str"), "w:string; reads=a1"},
    {0},
};
