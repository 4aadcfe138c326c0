# Both runtimes' native code finds these classes by name.
-keep class com.google.ai.edge.litert.* { *; }
-keep class ai.onnxruntime.** { *; }

# ONNX Runtime is optional, and LiteRT's model downloader is left out.
-dontwarn ai.onnxruntime.**
-dontwarn androidx.lifecycle.**
-dontwarn com.google.android.**
-dontwarn com.google.common.**
-dontwarn kotlinx.coroutines.**
